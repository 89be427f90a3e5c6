package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Entry is a key of a mapping with its value, which is never an alias.
type Entry struct{ Key, Value *yaml.Node }

// Follow returns what an alias stands for, and any other node as it is.
func Follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether a value was left empty.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Entries lists a mapping's own entries, then those that it takes over with the merge key <<.
func Entries(mapping *yaml.Node) ([]Entry, error) {
	var own, merged []Entry
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := Follow(pair[0]), Follow(pair[1])
		if key.Kind != yaml.ScalarNode {
			return nil, Problemf(key.Line, "a key must be plain text").Advise("Put it in single quotes.")
		}
		if key.ShortTag() == "!!merge" {
			more, err := mergedEntries(value)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
			continue
		}
		if first, twice := lines[key.Value]; twice {
			return nil, Problemf(key.Line, "%q is here for the second time; the first is on line %d", key.Value, first).Advise("Remove or rename one of them.")
		}
		lines[key.Value] = key.Line
		own = append(own, Entry{key, value})
	}
	for _, entry := range merged {
		if _, overridden := lines[entry.Key.Value]; !overridden {
			lines[entry.Key.Value] = entry.Key.Line
			own = append(own, entry)
		}
	}
	return own, nil
}

func mergedEntries(value *yaml.Node) ([]Entry, error) {
	parents := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		parents = value.Content
	}
	var all []Entry
	for _, parent := range parents {
		if Follow(parent).Kind != yaml.MappingNode {
			return nil, Problemf(parent.Line, "<< needs an alias of a mapping").Advise("Write it as <<: *name.")
		}
		entries, err := Entries(Follow(parent))
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// SameKey reports whether two spellings, such as read_only and readOnly, are one key.
func SameKey(a, b string) bool {
	return strings.EqualFold(withoutSeparators(a), withoutSeparators(b))
}

func withoutSeparators(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", "")
}

// Find returns the entry at the end of a path of keys.
func Find(n *yaml.Node, path ...string) (found Entry, ok bool) {
	for _, key := range path {
		if n.Kind != yaml.MappingNode {
			return found, false
		}
		entries, _ := Entries(n)
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Key.Value == key })
		if i < 0 {
			i = slices.IndexFunc(entries, func(e Entry) bool { return SameKey(e.Key.Value, key) })
		}
		if i < 0 {
			return found, false
		}
		found, n = entries[i], entries[i].Value
	}
	return found, true
}

// Same reports whether two values have the same content, or are both nil.
func Same(a, b *yaml.Node) bool {
	return a == nil && b == nil || a != nil && b != nil && sameTree(a, b, identical)
}

// sameTree compares content, not layout or comments.
func sameTree(a, b *yaml.Node, sameText func(a, b string) bool) bool {
	if IsNull(a) && IsNull(b) {
		return true
	}
	return a.Kind == b.Kind && a.Anchor == b.Anchor && sameText(a.Value, b.Value) &&
		slices.EqualFunc(a.Content, b.Content, func(a, b *yaml.Node) bool { return sameTree(a, b, sameText) })
}

func identical(a, b string) bool { return a == b }
