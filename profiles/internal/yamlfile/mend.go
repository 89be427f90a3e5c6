package yamlfile

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Every mend keeps the number of lines, so that messages point at the user's own line.

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// A Windows path, instance or login in double quotes, where YAML would obey \n and \t.
	windowsValue = lazy(`(?i)((?:^|[\s{,])(?:path|certificate|host|user|url):\s+)"([^"]*\\[^"]*)"`)
	meantEscape  = lazy(`\\\\|\\u[0-9a-fA-F]{4}`)
	// A key whose value is text on one line, followed by a comment perhaps.
	textEntry       = lazy(`(?i)^(\s*(?:- +)?(?:password|url|path|source|target|staging|table|key|watermark|name|from|expr|where|when|target_flag|name_column|watermark_column):\s+)(\S.*?)(\s+#.*|\s*)$`)
	passwordKey     = lazy(`(?i)^\s*password:\s+`)
	blockScalar     = lazy(`:\s+[|>][-+0-9]*\s*(#.*)?$`)
	noBreakAfterKey = lazy(`^([\s\x{a0}-]*[\pL\d_-]+)\x{a0}*:[ \x{a0}]+`)
	referenceInMap  = lazy(`([{,]\s*\w+:\s+)(\$\{[^}'"]*\})(\s*[,}])`)
	// A table or a connection on one line, whose name may well be password.
	namedEntry = lazy(`(?i)^\{(.*[\s,])?(source|query|driver):\s`)
)

// parseMended returns the text that was parsed in the end, with its tree.
func parseMended(text string) (string, *yaml.Node, error) {
	text = mendLines(text, mendMisread)
	document, err := parseStrict(text)
	if err == nil && !strings.Contains(text, "\u00a0") {
		return text, document, nil
	}
	text = mendLines(text, mendRefused)
	if oddIndent(text) > 0 {
		return parseReindented(text)
	}
	document, err = parseStrict(text)
	return text, document, err
}

// parseReindented accepts tabs when every usual tab width that parses gives the same tree.
func parseReindented(text string) (mended string, document *yaml.Node, err error) {
	for _, width := range []int{2, 4, 8} {
		spaced := reindent(text, width)
		candidate, problem := parseStrict(spaced)
		switch {
		case problem != nil:
			err = problem
		case document == nil:
			mended, document = spaced, candidate
		case !sameTree(document, candidate, sameWords):
			return "", nil, Problemf(oddIndent(text), "tabs and spaces are mixed, and the meaning depends on the width of a tab").
				Advise("Indent with spaces only.")
		}
	}
	if document != nil {
		return mended, document, nil
	}
	return "", nil, err
}

func sameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

// A no-break space is what indentation becomes when it is copied from a web page.
const indentation = " \t\u00a0"

func indentOf(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, indentation))]
}

// oddIndent is the first line that is not indented by spaces alone, or 0.
func oddIndent(text string) int {
	return 1 + slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.Trim(indentOf(line), " ") != ""
	})
}

func reindent(text string, tabWidth int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		column := 0
		for _, r := range indentOf(line) {
			column++
			for r == '\t' && column%tabWidth != 0 {
				column++
			}
		}
		lines[i] = strings.Repeat(" ", column) + strings.TrimLeft(line, indentation)
	}
	return strings.Join(lines, "\n")
}

// mendLines leaves out the lines of block scalars, which are the user's SQL.
func mendLines(text string, mend func(line, text string) string) string {
	lines := strings.Split(text, "\n")
	blockIndent := -1
	for i, line := range lines {
		indent := len(indentOf(line))
		if blockIndent >= 0 && (indent > blockIndent || indent == len(line)) {
			continue
		}
		blockIndent = -1
		if strings.ContainsAny(line, "|>") && blockScalar().MatchString(line) {
			blockIndent = indent
			continue
		}
		lines[i] = mend(line, text)
	}
	return strings.Join(lines, "\n")
}

// mendMisread quotes values that are valid YAML, but mean something else to YAML than to their writer.
func mendMisread(line, text string) string {
	if strings.Contains(line, `\`) {
		line = windowsValue().ReplaceAllStringFunc(line, func(entry string) string {
			parts := windowsValue().FindStringSubmatch(entry)
			if !strings.Contains(meantEscape().ReplaceAllString(parts[2], ""), `\`) {
				return entry
			}
			return parts[1] + singleQuoted(parts[2])
		})
	}
	if !strings.ContainsAny(line, "!&*{[") || !passwordKey().MatchString(line) {
		return line
	}
	parts := textEntry().FindStringSubmatch(line)
	if parts == nil || !passwordLooksLikeSyntax(parts[2], text) {
		return line
	}
	return parts[1] + singleQuoted(parts[2]) + parts[3]
}

func passwordLooksLikeSyntax(value, text string) bool {
	switch word := strings.Fields(value + " .")[0]; value[0] {
	case '&':
		return !strings.Contains(text, "*"+word[1:]) || len(word) == 1
	case '*':
		return !strings.Contains(text, "&"+word[1:]) || len(word) == 1
	case '!':
		return word != "!!str"
	case '{', '[':
		return !namedEntry().MatchString(value)
	}
	return false
}

// mendRefused quotes values that YAML refuses, such as [dbo].[Vendas] or @secret, and clears what
// comes along when a file is copied from a web page.
func mendRefused(line, _ string) string {
	if strings.HasPrefix(line, "```") {
		return "#" + line
	}
	line = noBreakAfterKey().ReplaceAllString(line, "$1: ")
	for range 2 { // Neighbouring references share a comma, so one pass finds every other one.
		line = referenceInMap().ReplaceAllString(line, `$1'$2'$3`)
	}
	parts := textEntry().FindStringSubmatch(line)
	if parts == nil || mayContinue(parts[2]) || yaml.Unmarshal([]byte("k: "+parts[2]+parts[3]), new(yaml.Node)) == nil {
		return line
	}
	// In a password, the quotes could as well be meant as quotes.
	if passwordKey().MatchString(line) && strings.ContainsAny(parts[2][:1], `"'`) {
		return line
	}
	return parts[1] + singleQuoted(parts[2]) + parts[3]
}

// mayContinue reports whether a value can be valid together with other lines, or has a fault that quotes would hide.
func mayContinue(value string) bool {
	switch first := value[:1]; first {
	case "*":
		return true
	case `"`, "'":
		return strings.Count(value, first)%2 == 1 || strings.HasSuffix(value, ",") ||
			strings.Count(value, first) == 2 && strings.HasSuffix(value, first)
	case "[":
		return strings.Count(value, "[") > strings.Count(value, "]") || strings.HasSuffix(value, ",")
	}
	return false
}

func singleQuoted(value string) string {
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}
