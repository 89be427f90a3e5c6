package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Patch applies, at a path of keys, what differs between two versions of a value. A nil before
// adds the value, and a nil after removes it. After an error the Document must not be used.
func (d *Document) Patch(path []string, before, after *yaml.Node) error {
	switch {
	case Same(before, after):
		return nil
	case before == nil || after == nil || before.Kind != yaml.MappingNode || after.Kind != yaml.MappingNode:
		return d.change(path, after, before == nil)
	}
	var done []string
	for pair := range slices.Chunk(slices.Concat(after.Content, before.Content), 2) {
		key := pair[0].Value
		if slices.Contains(done, key) {
			continue
		}
		done = append(done, key)
		if err := d.Patch(append(slices.Clone(path), key), valueOf(before, key), valueOf(after, key)); err != nil {
			return err
		}
	}
	return nil
}

// Remove takes out the entry at a path of keys.
func (d *Document) Remove(path ...string) error { return d.change(path, nil, false) }

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	if i := indexOf(mapping, key, identical); i >= 0 {
		return mapping.Content[i+1]
	}
	return nil
}

func indexOf(mapping *yaml.Node, key string, same func(a, b string) bool) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if same(mapping.Content[i].Value, key) {
			return i
		}
	}
	return -1
}

// change edits the tree, then rewrites the fewest lines that it can. The YAML encoder would drop
// blank lines and alignment, so it writes the whole file only if those lines do not give the tree back.
func (d *Document) change(path []string, value *yaml.Node, isNew bool) error {
	lines := strings.Split(strings.TrimSuffix(d.text, "\n"), "\n")
	if d.text == "" {
		lines = nil
	}
	wasEmpty := len(d.Root().Content) == 0
	if rewrite := changeIn(d.Root(), path, value, isNew); rewrite != nil && d.adopt(strings.Join(rewrite(lines), "\n")+"\n") {
		return nil
	}
	// The parser drops the comments of a file that holds nothing else.
	if wasEmpty && d.adopt(strings.Join(append(lines, render(d.document)), "\n")) {
		return nil
	}
	if d.adopt(render(d.document)) {
		return nil
	}
	return Problemf(0, "%s cannot be changed, as other entries use its anchor", strings.Join(path, ".")).Advise("Edit the file by hand.")
}

func (d *Document) adopt(text string) bool {
	document, err := parseStrict(text)
	if err != nil || !sameTree(document, d.document, identical) {
		return false
	}
	d.text, d.document = text, document
	return true
}

// changeIn returns the rewrite of the lines, or nil if the whole of mapping must be written anew.
func changeIn(mapping *yaml.Node, path []string, value *yaml.Node, isNew bool) rewrite {
	i := indexOf(mapping, path[0], identical)
	// A new profile or table may be spelt much like an old one, and must not replace it.
	if i < 0 && (!isNew || len(path) > 1 || value.Kind != yaml.MappingNode) {
		i = indexOf(mapping, path[0], SameKey)
	}
	if i < 0 {
		return insert(mapping, path, value)
	}
	key, old := mapping.Content[i], mapping.Content[i+1]
	edit := replaceLines(key, &mapping.Content[i+1])
	switch {
	case len(path) > 1:
		mapping.Content[i+1] = editable(old)
		if inner := changeIn(mapping.Content[i+1], path[1:], value, isNew); inner != nil {
			edit = inner
		}
		if len(mapping.Content[i+1].Content) == 0 {
			mapping.Content[i+1].Style = yaml.FlowStyle
		}
	case value != nil:
		value.Anchor, value.LineComment = old.Anchor, old.LineComment
		mapping.Content[i+1] = value
	default:
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
		if _, inherited := findMerged(mapping, path[0]); inherited {
			mapping.Content = slices.Insert(mapping.Content, i, key, Null())
		} else {
			edit = removeLines(key)
		}
	}
	if !hasLines(mapping) {
		return nil
	}
	return edit
}

func insert(mapping *yaml.Node, path []string, value *yaml.Node) rewrite {
	inherited, isInherited := findMerged(mapping, path[0])
	if value == nil && !isInherited {
		return func(lines []string) []string { return lines }
	}
	switch {
	case len(path) > 1:
		inner := &yaml.Node{Kind: yaml.MappingNode}
		if isInherited && inherited.Value.Kind == yaml.MappingNode {
			inner.Content = slices.Clone(inherited.Value.Content)
		}
		changeIn(inner, path[1:], value, !isInherited)
		value = inner
	case value == nil:
		value = Null() // Only an empty value can take back a merged one.
	}
	key := Scalar(path[0])
	var edit rewrite
	at := insertionPoint(mapping, path[0], value)
	if hasLines(mapping) {
		edit = appendLines(mapping.Content[at-2], key, value)
	} else if len(mapping.Content) == 0 {
		mapping.Style = 0
	}
	mapping.Content = slices.Insert(mapping.Content, at, key, value)
	return edit
}

// findMerged looks only among the entries that a mapping takes over from others.
func findMerged(mapping *yaml.Node, key string) (Entry, bool) {
	i := indexOf(mapping, "<<", identical)
	if i < 0 {
		return Entry{}, false
	}
	return Find(&yaml.Node{Kind: yaml.MappingNode, Content: mapping.Content[i : i+2]}, key)
}

// insertionPoint keeps single values above the nested mappings, where they are easy to see.
func insertionPoint(mapping *yaml.Node, key string, value *yaml.Node) int {
	at := len(mapping.Content)
	for value.Kind == yaml.ScalarNode && at > 2 && mapping.Content[at-1].Kind == yaml.MappingNode {
		at -= 2
	}
	// What holds for all tables comes before them.
	if key == "defaults" && at > 2 && mapping.Content[at-2].Value == "tables" {
		at -= 2
	}
	return at
}

// hasLines reports whether each entry of a mapping has lines of its own in the file.
func hasLines(mapping *yaml.Node) bool {
	return mapping.Style&yaml.FlowStyle == 0 && len(mapping.Content) > 0 && mapping.Content[0].Line > 0
}

// editable is a mapping with the meaning of n, whose changes reach no other user of an alias.
func editable(n *yaml.Node) *yaml.Node {
	switch {
	case n.Kind == yaml.MappingNode:
		return n
	case Follow(n).Kind == yaml.MappingNode:
		return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "<<"}, n}}
	}
	return &yaml.Node{Kind: yaml.MappingNode}
}

// Null is an empty value.
func Null() *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"} }

// Scalar is a node that reads back as exactly this text.
func Scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if IsNull(n) || text == "<<" || strings.ContainsAny(text, "\n\t\u00a0") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
