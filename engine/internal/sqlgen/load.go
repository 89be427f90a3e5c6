package sqlgen

import (
	"slices"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// The temporary tables of a run.
const (
	LandingTemp = "tidemark_landing"
	deltaTemp   = "tidemark_delta"
	extraTemp   = "tidemark_extra"
)

// Load is a load, a backfill or a repair, with the choices that shape its steps.
type Load struct {
	Frame
	*Job
	Extract
	// MovesWatermark is set for a load proper.
	MovesWatermark bool
	// Append copies rows straight into a target that is empty. It needs Job.Plain.
	Append bool
	// SplitDelta stages the whole window once and merges it range by range. The other way to
	// commit in ranges is Extract.Ranged, which reads the source range by range.
	SplitDelta bool
	// Repeatable steps are run again and again, so they do not rely on the target being missing.
	Repeatable bool
	// Staging is a permanent table that receives the staged rows, or nil.
	Staging *schema.Table
	// DeleteExtra makes a repair remove, or mark, the keys that the source lacks.
	DeleteExtra     bool
	AllowMassDelete bool
	UpdateInsert    bool
	Seek            bool
}

// Program writes the steps.
func (l Load) Program() Program {
	l.Marked = l.SplitDelta
	if l.Append {
		return l.appendProgram()
	}
	if meter, ok := l.onePass(); ok {
		return l.onePassProgram(meter)
	}
	temps := []string{deltaTemp}
	create := []string{l.Target.CreateTemp(deltaTemp, StagedColumns(l.comparison().deltaFields()))}
	if l.Remote {
		temps, create = append(temps, LandingTemp), append(create, l.CreateLanding(l.Extract))
	}
	if l.DeleteExtra {
		temps, create = append(temps, extraTemp), append(create, l.Target.CreateTemp(extraTemp, l.extraColumns()))
	}
	setup := []Step{l.addColumns(), step("Create the staging", create...)}
	apply := l.transaction(step("Merge into the target", l.Target.Apply(l.merge(l.delta()))...), l.removeExtra(), l.record(l.counts()))
	if l.Ranged {
		return l.program("", append(setup, l.createTarget()), slices.Concat([]Step{l.emptyStaging(temps...)}, l.stage(), apply), temps...)
	}
	if l.Repeatable {
		return l.program("", slices.Concat(setup, []Step{l.createTarget()}, l.stage(), l.keepStaged()), apply, temps...)
	}
	return l.program("", slices.Concat(setup, l.stage(), l.keepStaged(), []Step{l.createTarget()}), apply, temps...)
}

func (l Load) comparison() Comparison {
	feed := Nest(l.Query(l.Extract))
	if l.Remote {
		feed = l.Target.Temp(LandingTemp)
	}
	// Most loads create their target only once the keys have passed.
	absent := !l.TargetTable.Exists && !l.Ranged && !l.Repeatable
	return Comparison{Job: l.Job, Extract: l.Extract, Feed: feed, Seek: l.Seek, Absent: absent}
}

func (l Load) delta() string { return l.Target.Temp(deltaTemp) }

func (l Load) emptyStaging(temps ...string) Step {
	return step("Empty the staging", Each(temps, func(t string) string { return l.Target.Truncate(l.Target.Temp(t)) })...)
}

// CreateLanding creates the temporary table that takes an extract as it comes.
func (j *Job) CreateLanding(x Extract) string {
	return j.Target.CreateTemp(LandingTemp, StagedColumns(j.Noted(x)))
}

// Landing transfers a remote extract into the table of CreateLanding.
func (j *Job) Landing(x Extract) *Transfer {
	fields := j.Noted(x)
	into := db.Destination{Table: j.Target.Temp(LandingTemp), Columns: StagedColumns(fields)}
	return &Transfer{Source: j.Source, Query: j.Source.Recompile(j.Query(x)), Fields: fields, Into: into}
}

func (l Load) land() Step {
	if !l.Remote {
		return Step{}
	}
	return Step{Title: "Copy rows from the source", Transfer: l.Landing(l.Extract)}
}

func (l Load) stage() []Step {
	c := l.comparison()
	query := c.delta()
	if l.Everything {
		query = SelectOne("*", Nest(query)+" AS s", c.passes(RowFilter{Behind: true}))
	}
	var statements []string
	if l.Remote {
		statements = l.Target.Prepare(LandingTemp, "")
	}
	statements = append(statements, l.Target.Recompile(InsertInto(l.delta(), Each(c.deltaFields(), l.quoted), "", query)))
	if l.DeleteExtra {
		keys := Select([]string{"s.*", "'delete'"}, Nest(c.extraKeys())+" AS s")
		statements = append(statements, InsertInto(l.Target.Temp(extraTemp), ColumnNames(l.Target, l.extraColumns()), "", keys))
	}
	statements = append(statements, l.Target.Prepare(deltaTemp, If(l.SplitDelta, markColumn))...)

	checks := c.checks(l.delta())
	if _, marks := l.flagField(); !marks && !l.AllowMassDelete && !c.Absent && (l.RemoveWhen != "" || l.DeleteExtra) {
		removals := Subquery(SelectOne(l.Target.Count("*"), l.delta()+" AS s", ActionIs(Delete))) + If(l.DeleteExtra, " + "+l.countExtra())
		checks = append(checks, l.massDeleteGuard(removals))
	}
	stage, check := step("Stage the delta", statements...), step("Check keys and values", checks...)
	stage.Converts = strings.Join(Each(l.fields(func(f Field) bool { return f.Lossy }), func(f Field) string {
		return f.Name + " from " + f.Type.Native + " to " + f.Target.Type.Native
	}), ", ")
	check.Converts = stage.Converts
	return []Step{l.land(), stage, check}
}

// keepStaged fills the permanent staging table. The merge does not read it, so its types and
// constraints cannot change what reaches the target.
func (l Load) keepStaged() []Step {
	if l.Staging == nil {
		return nil
	}
	staging := *l.Staging
	var create Step
	if !staging.Exists {
		staging.Columns = StagedColumns(l.Fields)
		create = step("Create "+staging.Name.String(), l.createTable(staging, nil)...).as(Defines)
	}
	var columns []schema.Column
	var values []string
	for _, f := range l.Fields {
		if column, ok := staging.Column(f.Name); ok && !column.Generated {
			columns, values = append(columns, column), append(values, l.Target.Convert(l.staged(f), f.Type, column.Type))
		}
	}
	name := staging.Name.Quoted(l.Target.Quote)
	fill := append([]string{l.Target.Truncate(name)}, l.Target.Append(name, columns, Select(values, l.delta()+" AS s"))...)
	return []Step{create, step("Fill "+staging.Name.String(), fill...)}
}

func (l Load) createTarget() Step {
	if l.TargetTable.Exists {
		return Step{}
	}
	return step("Create the target", l.createTable(l.TargetTable, l.KeyNames())...).as(Defines)
}

// createTable takes turns over a new schema, which the loads of other tables may be creating too.
func (l Load) createTable(t schema.Table, key []string) []string {
	statements := l.Target.CreateTable(t, key)
	if t.SchemaMissing {
		return l.Target.Serially(statements)
	}
	return statements
}

func (l Load) addColumns() Step {
	add := func(f Field) string { return l.Target.AddColumn(l.TargetName(), f.Target) }
	return step("Add columns to the target", Each(l.Added(), add)...).as(Defines)
}

func (l Load) rangeOfDelta() string {
	if !l.SplitDelta {
		return ""
	}
	mark := "s." + markColumn
	return inRange(mark, l.Target.Bound(RangeFrom.SQL(), l.Mark.Type), l.Target.Bound(RangeTo.SQL(), l.Mark.Type), false, mark+" IS NULL")
}

func (l Load) merge(rows string) Merge {
	return Merge{
		Target: l.TargetTable, Table: l.TargetName(), Rows: rows, Filter: l.rangeOfDelta(),
		Keys: l.assign(l.Keys()), Insert: l.assign(l.Fields), Update: l.assign(l.fields(Field.updatable)),
		Removes: l.RemoveWhen != "", Split: l.UpdateInsert, Seek: l.Seek,
	}
}

func (l Load) counts() string {
	count := func(action string) string { return CountIf(l.Target, ActionIs(action)) }
	extra := If(l.DeleteExtra, " + "+l.countExtra())
	exprs := [5]string{Sum("s."+versionsColumn) + extra, count(Insert), count(Update), count(Delete) + extra, count(Unchanged)}
	return countsOf(l.delta()+" AS s", exprs, l.rangeOfDelta())
}

func (l Load) record(counts string) Step {
	state := []setting{{"target_had_rows", Flag(Exists(l.TargetName()))}}
	title := "Record the counts"
	if l.MovesWatermark {
		title, state = "Advance the watermark", append(state, bind("definition", Definition))
	}
	statements := l.Ledger.record(l.MovesWatermark, state, counts)
	if l.Ranged || l.SplitDelta {
		statements = append(statements, l.Target.AsyncCommit(Status.SQL()+" = 'running'")...)
	}
	return step(title, statements...)
}
