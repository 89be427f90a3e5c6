package profiles

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tidemark/engine/human"
	"tidemark/profiles/internal/yamlfile"
)

func entriesOf(key string, n *yaml.Node) ([]yamlfile.Entry, error) {
	if yamlfile.IsNull(n) {
		return nil, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, problemf(n.Line, "%s needs keys and values", key).
			Advise("Write each on a line of its own, indented, as key: value, without a dash.")
	}
	return yamlfile.Entries(n)
}

// section is a mapping with a fixed set of keys.
func section(key string, fields ...field) field {
	read := func(n *yaml.Node) error {
		entries, err := entriesOf(key, n)
		if err != nil {
			return err
		}
		seen := make([]bool, len(fields))
		for position, entry := range entries {
			i := slices.IndexFunc(fields, func(f field) bool { return f.key == entry.Key.Value })
			if i < 0 {
				i = slices.IndexFunc(fields, func(f field) bool { return yamlfile.SameKey(f.key, entry.Key.Value) })
			}
			switch {
			case strings.HasPrefix(entry.Key.Value, "x-"), entry.Key.Value == "$schema":
			case i < 0:
				return unknownKey(key, entries[:position+1], fields)
			case seen[i]:
				return problemf(entry.Key.Line, "%s has %s twice, in two spellings", key, fields[i].key).Advise("Remove one of them.")
			default:
				seen[i] = true
				if err := readEntry(fields[i], entry); err != nil {
					return err
				}
			}
		}
		return nil
	}
	write := func() *yaml.Node {
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for _, f := range fields {
			if value := f.write(); value != nil {
				mapping.Content = append(mapping.Content, yamlfile.Scalar(f.key), value)
			}
		}
		return unlessEmpty(mapping)
	}
	return field{key, read, write}
}

func readEntry(f field, entry yamlfile.Entry) error {
	if f.key == "password" && mayBeCutShort(entry) {
		return problemf(entry.Key.Line, "the # after password could start a comment or be part of the password").
			Advise("Put the password in single quotes.").In(f.key)
	}
	if yamlfile.IsNull(entry.Value) {
		return nil
	}
	err := f.read(entry.Value)
	if problem, ok := errors.AsType[*yamlfile.Problem](err); ok && problem.Line == 0 {
		problem.Line = lineOf(entry, problem.Key)
	}
	return err
}

// mayBeCutShort reports an unquoted value before a comment that has no space after its #.
func mayBeCutShort(entry yamlfile.Entry) bool {
	comment := entry.Key.LineComment + entry.Value.LineComment
	return entry.Value.Style == 0 && comment != "" && !strings.HasPrefix(comment, "# ") && !strings.HasSuffix(entry.Value.Value, "}")
}

// otherNames are what other tools call the keys.
var otherNames = map[string]string{
	"type": "driver", "engine": "driver", "server": "host", "hostname": "host", "username": "user", "login": "user",
	"db": "database", "dbname": "database", "pass": "password", "pwd": "password", "file": "path", "dsn": "url",
	"uri": "url", "connection_string": "url", "sslmode": "encrypt", "authentication": "auth", "primary_key": "key",
	"unique_key": "key", "cursor": "watermark", "incremental_key": "watermark", "filter": "where", "destination": "target",
	"default": "defaults", "needs": "depends_on", "after": "depends_on", "freshness": "max_age", "except": "exclude",
	"sql": "query", "pre_hook": "before_sql", "post_hook": "after_sql", "pre_sql": "before_sql", "post_sql": "after_sql", "history": "scd2",
}

// unknownKey reports the last of entries, without repeating what may be a piece of a password.
func unknownKey(where string, entries []yamlfile.Entry, fields []field) error {
	entry := entries[len(entries)-1]
	if before, _, ok := strings.Cut(entry.Key.Value, ":"); ok {
		return problemf(entry.Key.Line, "no space follows the colon of %q", before).Advise("Write it as key: value.")
	}
	if len(entries) > 1 && yamlfile.IsNull(entry.Value) && entries[len(entries)-2].Key.Line == entry.Key.Line {
		return problemf(entry.Key.Line, "a comma ends a value between { and }").Advise("Put the value in single quotes.")
	}
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	typed := entry.Key.Value
	if ours := otherNames[strings.ToLower(typed)]; slices.Contains(keys, ours) {
		typed = ours
	}
	return problemf(entry.Key.Line, "unknown key %q in %s", entry.Key.Value, where).Advise("%s", human.Suggest(typed, keys, ""))
}

// named is a mapping from the user's own names to sections, such as profiles or tables.
func named[T any](key string, items *[]T, name func(*T) *string, settings func(*T) field) field {
	read := func(n *yaml.Node) error {
		entries, err := entriesOf(key, n)
		if err != nil {
			return err
		}
		*items = make([]T, len(entries))
		for i, entry := range entries {
			item := &(*items)[i]
			*name(item) = entry.Key.Value
			if problem := checkName(entry.Key.Value); problem != nil {
				problem.Line = entry.Key.Line
				return problem
			}
			err := settings(item).read(entry.Value)
			if problem, ok := errors.AsType[*yamlfile.Problem](err); ok && problem.Line == 0 {
				problem.Line = lineOf(entry, problem.Key)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	write := func() *yaml.Node {
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for i := range *items {
			item := &(*items)[i]
			mapping.Content = append(mapping.Content, yamlfile.Scalar(*name(item)), written(settings(item)))
		}
		return unlessEmpty(mapping)
	}
	return field{key, read, write}
}

// written is a section as a mapping, even when it is empty.
func written(f field) *yaml.Node {
	if n := f.write(); n != nil {
		return n
	}
	return &yaml.Node{Kind: yaml.MappingNode}
}

// lineOf is the line of a key inside an entry, or else of the entry.
func lineOf(entry yamlfile.Entry, key string) int {
	if inner, ok := yamlfile.Find(entry.Value, strings.Split(key, ".")...); ok {
		return inner.Key.Line
	}
	return entry.Key.Line
}

// checked adds a rule that looks at a section as a whole, once it is read.
func checked(f field, check func() *yamlfile.Problem) field {
	read := f.read
	f.read = func(n *yaml.Node) error {
		if err := read(n); err != nil {
			return err
		}
		if problem := check(); problem != nil {
			return problem
		}
		return nil
	}
	return f
}
