package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// refuseTags stops YAML from reading "when: ! active" as "when: active". Its own tags, such as !!str, pass.
func refuseTags(text string, document *yaml.Node) error {
	if !strings.Contains(text, "!") {
		return nil
	}
	var lines [][]rune
	for line := range strings.Lines(text) {
		lines = append(lines, []rune(line))
	}
	if tagged := firstTagged(document.Content[0], lines); tagged != nil {
		// The value is not repeated, as it may be a password.
		return Problemf(tagged.Line, "a value starts with !, which YAML would drop as a tag").
			Advise("In a condition, write NOT. For a variable, write ${NAME}. Otherwise put the value in single quotes.")
	}
	return nil
}

func firstTagged(n *yaml.Node, lines [][]rune) *yaml.Node {
	if n.Style&yaml.TaggedStyle != 0 {
		if !strings.HasPrefix(n.Tag, "!!") {
			return n
		}
	} else if startsWithBang(n, lines) {
		return n
	}
	for _, child := range n.Content {
		if tagged := firstTagged(child, lines); tagged != nil {
			return tagged
		}
	}
	return nil
}

// startsWithBang looks at the text, because a lone ! leaves no trace in the node.
func startsWithBang(n *yaml.Node, lines [][]rune) bool {
	line, column := n.Line-1, n.Column-1
	return n.Kind == yaml.ScalarNode && line < len(lines) && column < len(lines[line]) && lines[line][column] == '!'
}
