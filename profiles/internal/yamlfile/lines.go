package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// rewrite turns a file's lines into those of the changed tree.
type rewrite func(lines []string) []string

// replaceLines takes the value's address because the value changes after the call.
func replaceLines(key *yaml.Node, value **yaml.Node) rewrite {
	return func(lines []string) []string {
		start, end := span(lines, key)
		fresh := renderEntry(key, *value, key.Column)
		if comment := (*value).LineComment; comment != "" && end == start+1 && len(fresh) == 1 {
			// Keep the comment in its column.
			entry := strings.TrimSuffix(fresh[0], comment)
			gap := strings.LastIndex(lines[start], comment) - len(entry)
			fresh[0] = entry + strings.Repeat(" ", max(gap, 0)) + comment
		}
		return slices.Replace(lines, start, end, fresh...)
	}
}

func removeLines(key *yaml.Node) rewrite {
	return func(lines []string) []string {
		start, end := span(lines, key)
		if start > 0 && isBlank(lines[start-1]) && (end == len(lines) || isBlank(lines[end])) {
			start--
		}
		return slices.Delete(lines, start, end)
	}
}

// appendLines puts an entry after last, behind a blank line if last is behind one.
func appendLines(last, key, value *yaml.Node) rewrite {
	return func(lines []string) []string {
		start, end := span(lines, last)
		fresh := renderEntry(key, value, last.Column)
		if start > 0 && isBlank(lines[start-1]) {
			fresh = slices.Insert(fresh, 0, "")
		}
		return slices.Insert(lines, end, fresh...)
	}
}

// span bounds the lines of a key's entry. Comments after it that are indented less belong to the next.
func span(lines []string, key *yaml.Node) (start, end int) {
	start = min(key.Line-1, len(lines)-1)
	end = start + 1
	for i := end; i < len(lines); i++ {
		indent, content := len(indentOf(lines[i])), strings.TrimSpace(lines[i])
		switch {
		case content == "":
		case indent >= key.Column, indent == key.Column-1 && strings.HasPrefix(content, "- "):
			end = i + 1
		case content[0] != '#':
			return start, end
		}
	}
	return start, end
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func renderEntry(key, value *yaml.Node, column int) []string {
	// The comments above and below stay where they are in the file.
	bareKey, bareValue := *key, *value
	bareKey.HeadComment, bareKey.FootComment, bareValue.FootComment = "", "", ""
	if value.Kind == yaml.MappingNode && value.Style&yaml.FlowStyle == 0 && value.LineComment != "" {
		bareKey.LineComment, bareValue.LineComment = value.LineComment, ""
	} else if value.Style&yaml.FlowStyle != 0 && value.LineComment == "" {
		bareKey.LineComment, bareValue.LineComment = "", key.LineComment
	}
	text := render(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{&bareKey, &bareValue}})
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.Repeat(" ", column-1) + line
	}
	return lines
}

// render gives no text for a tree that cannot be written, which adopt then refuses.
func render(n *yaml.Node) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if encoder.Encode(n) != nil || encoder.Close() != nil {
		return ""
	}
	return text.String()
}
