package sqlgen

import "tidemark/engine/internal/schema"

// This file holds the part of a repair that deals with keys that the source no longer has.

func (l Load) extraColumns() []schema.Column {
	var columns []schema.Column
	for _, f := range l.Keys() {
		columns = append(columns, schema.Column{Name: f.Name, Type: f.Target.Type, Nullable: true})
	}
	return append(columns, schema.Column{Name: ActionColumn, Type: Varchar(l.Target, 10), Nullable: true})
}

func (l Load) countExtra() string {
	return Subquery(SelectOne(l.Target.Count("*"), l.Target.Temp(extraTemp)))
}

func (l Load) removeExtra() Step {
	if !l.DeleteExtra {
		return Step{}
	}
	m := Merge{Target: l.TargetTable, Table: l.TargetName(), Rows: l.Target.Temp(extraTemp), Removes: true, Split: true}
	var nullKey []string
	for _, f := range l.Keys() {
		m.Keys = append(m.Keys, Assignment{Column: f.Target, Name: l.quoted(f), Value: l.staged(f)})
		nullKey = append(nullKey, If(f.Target.Nullable, l.quoted(f)+" IS NULL"))
	}
	// A NULL key joins nothing, so such rows need a statement of their own.
	title, keyless := "Remove the extra rows", "DELETE FROM "+m.Table+Where(Or(nullKey...))
	if f, ok := l.flagField(); ok {
		m.Removes, m.Update = false, []Assignment{{Column: f.Target, Name: l.quoted(f), Value: l.flagValue(f, true)}}
		title, keyless = "Mark the extra rows", "UPDATE "+m.Table+"\n"+m.Set()+Where(Or(nullKey...))
	}
	return step(title, NonEmpty(append(l.Target.Apply(m), If(Or(nullKey...) != "", keyless)))...)
}
