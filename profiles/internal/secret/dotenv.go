package secret

import "strings"

// ParseDotenv reads NAME=value lines. It expands nothing, unlike the usual libraries, because
// passwords hold dollar signs. Other programs share the file, so lines that it cannot read are skipped.
func ParseDotenv(text string) map[string]string {
	variables := map[string]string{}
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		name, value, ok := strings.Cut(line, "=")
		name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
		if ok && !strings.HasPrefix(name, "#") {
			variables[name] = unquoted(value)
			if inside, after, ok := quoted(text[len(line)-len(strings.TrimLeft(value, " \t")):]); ok {
				variables[name], rest = inside, after
			}
		}
		text = rest
	}
	return variables
}

func unquoted(value string) string {
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return strings.TrimSpace(value)
}

// quoted reads a value in quotes, which may span lines, and returns the lines after it.
func quoted(text string) (value, rest string, ok bool) {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return "", "", false
	}
	var inside strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			tail, rest, _ := strings.Cut(text[i+1:], "\n")
			return inside.String(), rest, unquoted(tail) == ""
		}
		if text[0] == '"' && text[i] == '\\' && i+1 < len(text) && strings.IndexByte(`"\$`, text[i+1]) >= 0 {
			i++
		}
		inside.WriteByte(text[i])
	}
	return "", "", false
}
