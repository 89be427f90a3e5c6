package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// definition is what a load was made of. It is stored with the watermark, as JSON, so that the next
// run can tell what changed.
type definition struct {
	Source    string   `json:"source"`
	Key       []string `json:"key"`
	Watermark string   `json:"watermark"`
	Where     string   `json:"where,omitempty"`
	Deletes   string   `json:"deletes,omitempty"`
	// Listed is the configuration's `columns`; empty means all of them.
	Listed []string `json:"listed,omitempty"`
	// SQL is the user's own.
	SQL     string         `json:"sql,omitempty"`
	Columns []loadedColumn `json:"columns"`
}

type loadedColumn struct {
	Name   string `json:"name"`
	From   string `json:"from,omitempty"`
	Type   string `json:"type"`
	Narrow bool   `json:"narrow,omitempty"`
}

func (s *session) definition() definition {
	t := s.table
	d := definition{
		Source: t.Source, Key: s.job.KeyNames(), Watermark: t.Watermark, Where: strings.TrimSpace(t.Where),
		Deletes: strings.TrimSpace(t.Deletes.When + " " + t.Deletes.TargetFlag), SQL: strings.TrimSpace(t.ownSQL()),
	}
	for _, c := range t.Columns {
		name := strings.ToLower(schema.Unquote(c.Name) + " " + schema.Unquote(c.From))
		d.Listed = append(d.Listed, strings.TrimSpace(name+c.Expr))
	}
	slices.Sort(d.Listed)
	slices.Sort(d.Key)
	for _, f := range s.job.Fields {
		d.Columns = append(d.Columns, loadedColumn{Name: f.Name, From: f.Column, Type: f.Origin.Native, Narrow: f.Lossy})
	}
	return d
}

func (d definition) value() sqlgen.Value {
	text, _ := json.Marshal(d) // Strings and booleans always encode.
	return sqlgen.Text(string(text))
}

// lastDefinition is nil before the first load.
func (s *session) lastDefinition() *definition {
	var d definition
	if json.Unmarshal([]byte(s.state.definition), &d) != nil {
		return nil
	}
	return &d
}

func (d *definition) column(name string) (loadedColumn, bool) {
	if d != nil {
		if i := schema.Find(d.Columns, name, func(c loadedColumn) string { return c.Name }); i >= 0 {
			return d.Columns[i], true
		}
	}
	return loadedColumn{}, false
}

func (d *definition) loaded(name string) bool {
	_, found := d.column(name)
	return found
}

// mentions reports whether the load used this source, column or SQL.
func (d *definition) mentions(text string) bool {
	used := append([]string{d.Source, d.Watermark, d.SQL}, sqlgen.Each(d.Columns, func(c loadedColumn) string { return c.From })...)
	return d.loaded(text) || slices.ContainsFunc(used, func(u string) bool { return strings.EqualFold(u, strings.TrimSpace(text)) })
}

// checkDrift compares the table with what it was at the last load.
func (s *session) checkDrift() {
	last, now := s.lastDefinition(), s.definition()
	if last == nil {
		return
	}
	var changed []string
	note := func(key string, differs bool) {
		if differs {
			changed = append(changed, "`"+key+"`")
		}
	}
	note("key", !slices.Equal(last.Key, now.Key))
	note("where", last.Where != now.Where)
	note("columns", !slices.Equal(last.Listed, now.Listed))
	note("deletes", last.Deletes != now.Deletes)
	if len(changed) > 0 && s.state.watermark != "" {
		s.warn(HazardChanged, "%s changed since the last run. Rows before the watermark stay as they were until a backfill: `tidemark reset %s --full`.",
			strings.Join(changed, " and "), s.table.Name)
	}
	if len(s.table.Columns) == 0 {
		s.checkDropped(last)
	}
	for _, f := range s.job.Fields {
		was, loaded := last.column(f.Name)
		switch {
		case loaded && f.Lossy && !was.Narrow && was.From == f.Column && f.Column != "" && was.Type != f.Origin.Native:
			s.refuse(failure("the source column %s changed from %s to %s, which the target's %s cannot hold", f.Column, was.Type, f.Origin.Native, f.Target.Type.Native).
				hint("Widen %s in %s, or convert it with an `expr`.", f.Name, s.targetTable.Name))
		case !loaded && !f.Added && len(changed) == 0 && s.state.watermark != "":
			s.warn(HazardChanged, "The column %s is loaded from now on. Older rows lack it until a backfill: `tidemark reset %s --full`.", f.Name, s.table.Name)
		}
	}
}

// checkDropped refuses to go on filling a column with NULL because the source no longer has it.
func (s *session) checkDropped(last *definition) {
	for _, was := range last.Columns {
		_, inSource := s.job.SourceTable.Column(was.From)
		_, inTarget := s.targetTable.Column(was.Name)
		if was.From != "" && !inSource && inTarget && s.fieldNamed(was.Name) < 0 {
			s.refusal = &Error{
				Message: fmt.Sprintf("the source column %s was dropped or renamed since the last run", was.From),
				Hint: fmt.Sprintf("List the wanted `columns` (a renamed one as `{name: %s, from: ...}`), or drop or rename it in %s too.",
					was.Name, s.targetTable.Name),
			}
			return
		}
	}
}
