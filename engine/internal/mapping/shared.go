package mapping

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Sibling is another table that loads the same target.
type Sibling struct {
	Name string
	// mark is the field that this table fills with one constant, and the sibling with another. It is
	// nil if there is none, and then their rows cannot be told apart.
	mark  *Field
	value string
}

// KeysCanMeet reports whether both tables can write a row with the same key.
func (s Sibling) KeysCanMeet() bool { return s.mark == nil || !s.mark.Key }

var constantPattern = regexp.MustCompile(`(?is)^(?:CAST\s*\(\s*)?(?:N?'((?:[^']|'')*)'|(-?\d+))(?:\s+AS\s+[\w ]+(?:\(\w+\))?\s*\)|::\w+)?$`)

// constant gives the value with which a table fills a column, if that is a literal.
func constant(t config.Table, column string) (value string, ok bool) {
	i := schema.Find(t.Columns, column, func(c config.Column) string { return schema.Unquote(c.Name) })
	if i < 0 {
		return "", false
	}
	match := constantPattern.FindStringSubmatch(strings.TrimSpace(t.Columns[i].Expr))
	if match == nil {
		return "", false
	}
	return cmp.Or(match[2], strings.ReplaceAll(match[1], "''", "'")), true
}

func findSiblings(m *Mapping, others []config.Table) (siblings []Sibling) {
	for _, other := range others {
		sibling := Sibling{Name: other.Name}
		for _, f := range m.KeysFirst() {
			ours, fixed := constant(m.Config, f.Name)
			theirs, fixedToo := constant(other, f.Name)
			if fixed && fixedToo && !f.Added && !strings.EqualFold(strings.TrimSpace(ours), strings.TrimSpace(theirs)) {
				sibling.mark, sibling.value = &f, ours
				break
			}
		}
		siblings = append(siblings, sibling)
	}
	return siblings
}

// OwnRows holds for the target's rows that are neither closed versions nor evidently a sibling's. It is empty if that is all of them.
func (m *Mapping) OwnRows() string { return sqlgen.And(m.IsCurrent(), m.OwnRowsAs(m.Stored)) }

// OwnRowsAs leaves out a sibling's rows, in a statement that has its own way to name the target's columns.
func (m *Mapping) OwnRowsAs(column func(Field) string) string {
	var conditions []string
	for _, s := range m.Siblings {
		if s.mark != nil {
			value := m.Target.Bound(m.Target.Literal(s.value), sqlgen.Mapped(m.Target, s.mark.Target.Type))
			conditions = append(conditions, column(*s.mark)+" = "+value)
		}
	}
	slices.Sort(conditions)
	return sqlgen.And(slices.Compact(conditions)...)
}

// Indistinct names the siblings whose rows OwnRows does not leave out.
func (m *Mapping) Indistinct() string {
	return strings.Join(sqlgen.NonEmpty(sqlgen.Each(m.Siblings, func(s Sibling) string { return sqlgen.If(s.mark == nil, s.Name) })), ", ")
}

// MarkRowsHint says how tables that share a target can be told apart.
const MarkRowsHint = "Give each a column with a constant of its own, such as `{name: shop, expr: \"'north'\"}`, and add it to `key`."
