package secret

import (
	"net/url"
	"strings"

	"tidemark/engine/human"
)

var (
	scheme = lazy(`^[A-Za-z][\w+.:-]*://`)
	// What comes before an @ that is in a query value, not at the end of a password.
	inQueryValue = lazy(`^(?:[^/?#]*@)?(?:\[[^\]]*\]|[^:/?#@]*)(?::\d+|:\$\{\w+\})?(?:/[^?@]*)?\?(?:.*&)?[\w+% ]+=[^&]*$`)
	queryKey     = lazy(`(?i)([?&])(?:password|pwd)=([^&]*)&?`)
	semicolonKey = lazy(`(?i)(?:^odbc:|^|;)(\s*(?:password|pwd)\s*=\s*)`)
	nextSetting  = lazy(`;\s*[A-Za-z][\w ]*=|;?\s*$`)
	keywordKey   = lazy(`(?:^|\s+)password\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\]|\\.)*))`)
	backslashed  = lazy(`\\(.)`)
	semicolons   = lazy(`;\s*[A-Za-z][\w ]*=`)
)

// Split takes the password out of a connection string: a URL, the key=value; form of SQL Server or,
// with keywords set, the key=value form of PostgreSQL. The password need not be escaped.
func Split(connection string, keywords bool) (rest, password string) {
	rest = connection
	for { // A string may say it twice; the drivers take the last.
		shorter, found := splitOnce(rest, keywords)
		if shorter == rest {
			return rest, password
		}
		rest, password = shorter, found
	}
}

func splitOnce(connection string, keywords bool) (rest, password string) {
	prefix := scheme().FindString(connection)
	jdbcProperties := strings.HasPrefix(prefix, "jdbc:") && semicolons().MatchString(connection)
	switch {
	case prefix != "" && !jdbcProperties:
		if rest, password = splitURL(connection[len(prefix):]); prefix+rest != connection {
			return prefix + rest, password
		}
	case keywords && !semicolons().MatchString(keywordKey().ReplaceAllString(connection, "")) && !semicolonAfterPassword(connection):
		return splitKeywords(connection)
	}
	return splitSemicolons(connection)
}

// semicolonAfterPassword tells Password=x;Host=h from password=x;y host=h.
func semicolonAfterPassword(connection string) bool {
	return semicolonKey().MatchString(connection) && !keywordKey().MatchString(connection)
}

func splitURL(address string) (rest, password string) {
	at := strings.LastIndex(address, "@")
	for at >= 0 && inQueryValue().MatchString(address[:at]) {
		at = strings.LastIndex(address[:at], "@")
	}
	if colon := colonOutsideReference(address[:max(at, 0)]); colon >= 0 {
		return address[:colon] + address[at:], unescape(address[colon+1:at], url.PathUnescape)
	}
	if m := queryKey().FindStringSubmatchIndex(address); m != nil {
		rest = strings.TrimRight(address[:m[3]]+address[m[1]:], "?&")
		return rest, unescape(address[m[4]:m[5]], url.QueryUnescape)
	}
	return address, ""
}

func colonOutsideReference(text string) int {
	blanked := referencePattern().ReplaceAllStringFunc(text, func(match string) string { return strings.Repeat("_", len(match)) })
	return strings.Index(blanked, ":")
}

// unescape takes a password with a raw delimiter as not escaped at all, percent signs included.
func unescape(password string, decode func(string) (string, error)) string {
	if plain, err := decode(password); err == nil && !strings.ContainsAny(password, "@/?#") {
		return plain
	}
	return password
}

func splitKeywords(connection string) (rest, password string) {
	m := keywordKey().FindStringSubmatch(connection)
	if m == nil {
		return connection, ""
	}
	rest = strings.TrimSpace(strings.Replace(connection, m[0], "", 1))
	return rest, backslashed().ReplaceAllString(m[1]+m[2], "$1")
}

func splitSemicolons(connection string) (rest, password string) {
	m := semicolonKey().FindStringSubmatchIndex(connection)
	if m == nil {
		return connection, ""
	}
	lower := strings.ToLower(connection)
	braces := strings.HasPrefix(lower, "odbc:") || strings.HasPrefix(lower, "jdbc:") || strings.Contains(lower, "driver=")
	password, after := semicolonValue(connection[m[3]:], braces)
	after = strings.TrimPrefix(strings.TrimSpace(after), ";")
	if after == "" {
		return strings.TrimSuffix(connection[:m[2]], ";"), password
	}
	return connection[:m[2]] + after, password
}

// semicolonValue is laxer than the driver's reading, because a pasted password is seldom escaped:
// without a closing quote, it runs past any semicolon up to the next key.
func semicolonValue(text string, braces bool) (value, after string) {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") || braces && strings.HasPrefix(text, "{") {
		if value, after, closed := human.CutQuoted(text); closed {
			return value, after
		}
	}
	end := nextSetting().FindStringIndex(text)[0]
	return strings.TrimSpace(text[:end]), text[end:]
}
