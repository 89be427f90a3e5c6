package config

import (
	"regexp"
	"slices"
	"strings"

	"tidemark/engine/human"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
)

// TagPrefix begins a selector that picks tables by their tag.
const TagPrefix = "tag:"

// IsGlob reports whether a text has a wildcard: * for any characters, or ? for one.
func IsGlob(text string) bool { return strings.ContainsAny(text, "*?") }

// Glob gives the test of whether a text matches a pattern, in any letter case.
func Glob(pattern string) func(string) bool {
	quoted := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
	return regexp.MustCompile("(?is)^" + quoted + "$").MatchString
}

// Match lists the names of the tables that a selector picks: a name, a glob, or a tag after TagPrefix.
// A table's own name always picks just that table, whatever it looks like.
func Match(tables []Table, selector string) (names []string) {
	if i := schema.Find(tables, selector, func(t Table) string { return t.Name }); i >= 0 {
		return []string{tables[i].Name}
	}
	pattern, byTag := cutTag(selector)
	if !byTag && !IsGlob(pattern) {
		return nil
	}
	matches := Glob(pattern)
	for _, t := range tables {
		if byTag && slices.ContainsFunc(t.Tags, matches) || !byTag && matches(t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

func cutTag(selector string) (rest string, isTag bool) {
	if len(selector) < len(TagPrefix) || !strings.EqualFold(selector[:len(TagPrefix)], TagPrefix) {
		return selector, false
	}
	return strings.TrimSpace(selector[len(TagPrefix):]), true
}

// NoMatch reports a selector that picks none of the tables.
func NoMatch(tables []Table, selector string) *problem.Error {
	var names, tags []string
	for _, t := range tables {
		names, tags = append(names, t.Name), append(tags, t.Tags...)
	}
	switch tag, byTag := cutTag(selector); {
	case byTag:
		return problem.Misuse("no table has the tag %q", tag).
			Advise("%s", human.Suggest(tag, slices.Compact(slices.Sorted(slices.Values(tags))), "Give tables `tags` first."))
	case IsGlob(selector):
		return problem.Misuse("no table's name matches %q", selector).Advise("`tidemark table list` shows the names.")
	default:
		return problem.Misuse("no table is named %q", selector).Advise("%s", human.Suggest(selector, names, "Register it with `tidemark table add`."))
	}
}

// Select lists the tables that some selectors pick, in the order of those, and that others do not
// exclude. Without selectors it starts from every table.
func Select(tables []Table, selectors, exclude []string) (names []string, err error) {
	// A table is left out once it has been seen, so the excluded ones are seen first.
	seen := map[string]bool{}
	for i, selector := range slices.Concat(exclude, selectors) {
		matched := Match(tables, selector)
		if matched == nil {
			return nil, NoMatch(tables, selector)
		}
		for _, name := range matched {
			if i >= len(exclude) && !seen[name] {
				names = append(names, name)
			}
			seen[name] = true
		}
	}
	for _, t := range tables {
		if len(selectors) == 0 && !seen[t.Name] {
			names = append(names, t.Name)
		}
	}
	return names, nil
}
