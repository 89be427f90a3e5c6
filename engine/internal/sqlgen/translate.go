package sqlgen

import (
	"slices"
)

// This file restates a job for another database: to show it there, or to do its work there.

// In gives the job as it would be with a target of another dialect. A user's own SQL stays as it is.
func (j *Job) In(d Dialect) *Job {
	moved := *j
	moved.Target, moved.TargetTable, moved.Fields = d, TableIn(d, j.TargetTable), slices.Clone(j.Fields)
	moved.Mark.Type = Mapped(d, j.Mark.Type)
	if !j.Remote {
		moved.Source, moved.SourceTable, moved.Mark = d, TableIn(d, j.SourceTable), readIn(d, moved.Mark)
	}
	for i, f := range moved.Fields {
		if f.Column != "" && f.Column == j.Mark.Column && j.Mark.Origin.TextDate {
			f.Origin, f.Type, f.Target.Type = j.Mark.Origin, j.Mark.Origin, j.Mark.Origin
		}
		f.Type, f.Target.Type = Mapped(d, f.Type), Mapped(d, f.Target.Type)
		if f.Key {
			f.Target.Type = d.KeyType(f.Target.Type, len(j.Keys()), false)
			f.Type = f.Target.Type
		}
		if f.Lossy = f.Lossy && d.Overflow("s", f.Type, f.Target.Type) != ""; !j.Remote {
			f = readIn(d, f)
			f.Origin = f.Type
		}
		moved.Fields[i] = f
	}
	if !j.TargetTable.Exists {
		moved.TargetTable.Columns = moved.TargetColumns()
	}
	return &moved
}

func readIn(d Dialect, f Field) Field {
	f.Origin = Mapped(d, f.Origin)
	switch {
	case f.Column != "":
		f.Expr = d.Quote(f.Column)
	case f.Flag != "":
		f.Expr = BoolOf(d, f.Flag)
	}
	return f
}

// In gives the ledger as another database would have it.
func (l Ledger) In(d Dialect) Ledger {
	l.Dialect = d
	l.Version, l.State, l.Runs = TableIn(d, l.Version), TableIn(d, l.State), TableIn(d, l.Runs)
	if l.Control != nil {
		control := *l.Control
		control.Table, control.Watermark.Type = TableIn(d, control.Table), Mapped(d, control.Watermark.Type)
		l.Control = &control
	}
	return l
}

// AtSource gives a job that the source can evaluate alone, against a target that holds no rows.
// There is none if the target's types or rules could change the answer.
func (j *Job) AtSource() (*Job, bool) {
	local := *j
	local.Target, local.Remote, local.Fields = j.Source, false, slices.Clone(j.Fields)
	local.TargetTable.Exists = false
	if local.Mark.Type = j.Mark.Origin; !j.Mark.Origin.Kind.Dated() {
		local.Mark.Type = BigInt(j.Source)
	}
	for i, f := range j.Fields {
		if f.Lossy || f.Key && f.loosened() {
			return nil, false
		}
		local.Fields[i].Type, local.Fields[i].Target.Type = f.Origin, f.Origin
	}
	return &local, true
}
