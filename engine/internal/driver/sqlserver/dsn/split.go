package dsn

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"tidemark/engine/human"
)

// pair is one setting as it was written.
type pair struct{ key, value string }

// schemed matches the start of a URL, and of one whose colon or slashes were mistyped.
var schemed = regexp.MustCompile(`^[A-Za-z][\w+.:-]*(:/|//)`)

// split takes a connection string apart. Its errors quote nothing, as any part may be a password.
func split(text string) ([]pair, error) {
	text = strings.TrimSpace(text)
	if rest, ok := cutPrefixFold(text, "jdbc:sqlserver://"); ok {
		return splitJDBC(rest)
	}
	if rest, ok := cutPrefixFold(text, "sqlserver://"); ok {
		return splitURL(rest)
	}
	if rest, ok := cutPrefixFold(text, "odbc:"); ok {
		return splitList(rest, "{")
	}
	if schemed.MatchString(text) {
		return nil, errors.New("has an unknown scheme")
	}
	// Braces quote in ODBC, which always names its driver, and are plain characters in ADO.NET.
	pairs, err := splitList(text, `"'{`)
	if slices.ContainsFunc(pairs, func(p pair) bool { return fold(p.key) == "driver" }) {
		return pairs, err
	}
	return splitList(text, `"'`)
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}

func splitJDBC(text string) ([]pair, error) {
	address, rest, _ := strings.Cut(text, ";")
	pairs, err := splitList(rest, "{")
	return append([]pair{{keyServer, address}}, pairs...), err
}

func splitURL(text string) ([]pair, error) {
	malformed := errors.New("is not a valid URL; write special characters in a password as %XX, and an instance as the path")
	u, err := url.Parse("sqlserver://" + text)
	if err != nil || strings.ContainsRune(text, '#') || strings.ContainsRune(u.Path, '@') {
		return nil, malformed
	}
	password, _ := u.User.Password()
	pairs := []pair{
		{keyServer, u.Host},
		{keyInstance, strings.Trim(u.Path, "/")},
		{keyUser, u.User.Username()},
		{keyPassword, password},
	}
	for item := range strings.SplitSeq(u.RawQuery, "&") {
		if item == "" {
			continue
		}
		key, value, found := strings.Cut(item, "=")
		key, keyErr := url.QueryUnescape(key)
		value, valueErr := url.QueryUnescape(value)
		if !found || keyErr != nil || valueErr != nil {
			return nil, malformed
		}
		pairs = append(pairs, pair{key, value})
	}
	return pairs, nil
}

// splitList reads key=value items between semicolons. A value may open with one of the quotes.
// With an error, it returns the items before the faulty one.
func splitList(text, quotes string) ([]pair, error) {
	var pairs []pair
	for {
		if text = strings.TrimLeft(text, "; \t\r\n"); text == "" {
			return pairs, nil
		}
		key, rest, found := strings.Cut(text, "=")
		if !found || strings.ContainsRune(key, ';') {
			return pairs, fmt.Errorf("has no = in its setting number %d; quote a value that holds a semicolon", len(pairs)+1)
		}
		value, rest, err := cutValue(strings.TrimSpace(rest), quotes)
		if err != nil {
			return pairs, fmt.Errorf("%w in its setting number %d", err, len(pairs)+1)
		}
		pairs, text = append(pairs, pair{key, value}), rest
	}
}

func cutValue(text, quotes string) (value, rest string, err error) {
	if text == "" || strings.IndexByte(quotes, text[0]) < 0 {
		value, rest, _ = strings.Cut(text, ";")
		return strings.TrimSpace(value), rest, nil
	}
	value, rest, closed := human.CutQuoted(text)
	if !closed {
		return "", "", errors.New("lacks a closing quote")
	}
	if rest = strings.TrimSpace(rest); rest != "" && rest[0] != ';' {
		return "", "", errors.New("goes on after a closing quote")
	}
	return value, rest, nil
}
