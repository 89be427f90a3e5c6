package config

import (
	"slices"
	"strings"

	"tidemark/engine/internal/problem"
)

// Parents gives, by a table's name, the tables that it depends on. It has no cycle.
type Parents map[string][]string

// ParentsOf resolves each table's DependsOn. On an error it also names the table at fault.
func ParentsOf(tables []Table) (_ Parents, culprit string, _ *problem.Error) {
	parents := Parents{}
	for _, t := range tables {
		for _, selector := range t.DependsOn {
			matched := Match(tables, selector)
			if matched == nil {
				err := NoMatch(tables, selector).In("depends_on")
				err.Message = "table " + t.Name + ": `depends_on`: " + err.Message
				return nil, t.Name, err
			}
			// A glob or a tag may well take in the table itself.
			if len(matched) > 1 || !strings.EqualFold(selector, t.Name) {
				matched = slices.DeleteFunc(matched, func(name string) bool { return name == t.Name })
			}
			parents[t.Name] = append(parents[t.Name], matched...)
		}
		slices.Sort(parents[t.Name])
		parents[t.Name] = slices.Compact(parents[t.Name])
	}
	cleared := map[string]bool{}
	for _, t := range tables {
		if cycle := parents.cycle([]string{t.Name}, cleared); cycle != nil {
			return nil, cycle[0], problem.Misuse("table %s: `depends_on` goes round in a cycle: %s", cycle[0], strings.Join(cycle, " → ")).
				In("depends_on").Advise("Take one of those dependencies out.")
		}
	}
	return parents, "", nil
}

// cycle follows the parents of a path's last table. cleared holds the tables from which no cycle can be reached.
func (p Parents) cycle(path []string, cleared map[string]bool) []string {
	last := path[len(path)-1]
	if first := slices.Index(path, last); first < len(path)-1 {
		return path[first:]
	}
	if cleared[last] {
		return nil
	}
	for _, parent := range p[last] {
		if cycle := p.cycle(append(path, parent), cleared); cycle != nil {
			return cycle
		}
	}
	cleared[last] = true
	return nil
}

// Nearest lists the ancestors of a table that are in a set, and that it reaches without passing another of the set.
func (p Parents) Nearest(name string, inSet func(string) bool) (nearest []string) {
	seen, next := map[string]bool{}, slices.Clone(p[name])
	for i := 0; i < len(next); i++ {
		switch ancestor := next[i]; {
		case seen[ancestor]:
		case inSet(ancestor):
			nearest = append(nearest, ancestor)
		default:
			next = append(next, p[ancestor]...)
		}
		seen[next[i]] = true
	}
	return nearest
}

// Sorted puts some tables after their ancestors, and otherwise keeps their order.
func (p Parents) Sorted(names []string) (sorted []string) {
	placed := map[string]bool{}
	var place func(name string)
	place = func(name string) {
		if placed[name] {
			return
		}
		placed[name] = true
		for _, parent := range p[name] {
			place(parent)
		}
		if slices.Contains(names, name) {
			sorted = append(sorted, name)
		}
	}
	for _, name := range names {
		place(name)
	}
	return sorted
}
