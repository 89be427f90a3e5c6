package load

import (
	"slices"
	"strings"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/write"
)

// The temporary tables of the labelled rows, and of the target's keys that the source lacks.
const (
	deltaTemp = "tidemark_delta"
	extraTemp = "tidemark_extra"
)

// delta writes the steps that create, fill, check and merge the table of labelled rows.
type delta struct {
	Job
	// newTarget says that the target does not exist yet when the rows are labelled.
	newTarget bool
	// inRange picks the rows of one commit, if the table holds those of several.
	inRange string
}

func (d delta) comparison() compare.Comparison {
	c := d.Job.comparison()
	c.Absent = d.newTarget
	return c
}

func (d delta) staged() write.Staged {
	return write.Staged{
		Mapping: d.Mapping, Rows: d.Target.Temp(deltaTemp), Range: d.inRange, NewTarget: d.newTarget, Seek: d.Changes.Extract.Seek,
		ExtraKeys: sqlgen.If(d.Changes.Extra != nil, d.Target.Temp(extraTemp)),
	}
}

// extraColumns are the key as the target holds it, and an action.
func (d delta) extraColumns() []mapping.Field {
	columns := d.Keys()
	for i, f := range columns {
		columns[i].Type = f.Target.Type
	}
	return append(columns, compare.ActionField(d.Target))
}

func (d delta) create() plan.Part {
	temps := []string{deltaTemp}
	statements := []string{d.Target.CreateTemp(deltaTemp, mapping.StagedColumns(d.comparison().Columns()))}
	var undo []string
	if landing := d.Changes.Extract.Landing; landing != nil {
		undo = []string{landing.Drop}
	} else if d.Remote {
		temps, statements = append(temps, compare.LandingTemp), append(statements, d.Changes.Extract.CreateLanding(d.Mapping))
	}
	if d.Changes.Extra != nil {
		temps, statements = append(temps, extraTemp), append(statements, d.Target.CreateTemp(extraTemp, mapping.StagedColumns(d.extraColumns())))
	}
	return plan.Join(write.AlterTarget(d.Mapping), plan.Part{Once: []plan.Step{plan.Do(createStagingTitle, statements...)}, Temps: temps, Undo: undo})
}

// createLanding makes a permanent landing table just before it is filled. Staging drops it again, so
// a run that has committed has none.
func (d delta) createLanding() plan.Step {
	x := d.Changes.Extract
	if x.Landing == nil {
		return plan.Step{}
	}
	create := d.Target.CreateTable(schema.Table{Name: x.Landing.Name, Columns: mapping.StagedColumns(x.Columns(d.Mapping))}, nil)
	return plan.Do("Create the landing table", append([]string{x.Landing.Drop}, create...)...)
}

func (d delta) stage() []string {
	c, rows := d.comparison(), d.staged()
	statements := []string{d.Target.Recompile(sqlgen.InsertInto(rows.Rows, sqlgen.Each(c.Columns(), d.Quoted), "", c.ToStage()))}
	if rows.ExtraKeys != "" {
		keys := sqlgen.Select([]string{"s.*", "'" + sqlgen.Delete + "'"}, sqlgen.Nest(c.ExtraKeys())+" AS s")
		statements = append(statements, sqlgen.InsertInto(rows.ExtraKeys, sqlgen.Each(d.extraColumns(), d.Quoted), "", keys))
	}
	switch landing := d.Changes.Extract.Landing; {
	case landing != nil:
		statements = append(statements, landing.Drop)
	case d.Remote:
		statements = append(d.Target.Prepare(compare.LandingTemp, ""), statements...)
	default:
		statements = sqlgen.Each(statements, d.InSnapshot)
	}
	return append(statements, d.Target.Prepare(deltaTemp, sqlgen.If(d.inRange != "", compare.WatermarkColumn))...)
}

// fill stages the rows, checks them, and lets the hooks work on them.
func (d delta) fill() []plan.Step {
	c, rows := d.comparison(), d.staged()
	converts := strings.Join(sqlgen.Each(d.FieldsThat(func(f mapping.Field) bool { return f.Lossy }), func(f mapping.Field) string {
		return f.Name + " from " + f.Type.Native + " to " + f.Target.Type.Native
	}), ", ")
	steps := []plan.Step{
		d.createLanding(),
		d.land(),
		{Title: stageTitle, Statements: d.stage(), Converts: converts},
		{Title: "Check keys and values", Statements: append(compare.Guards(c, rows.Rows), d.Writer.Guards(rows)...), Converts: converts},
	}
	steps = append(steps, plan.Do("Log what is doubtful", sqlgen.Each(compare.Doubts(c), d.warnOf)...))
	for _, hook := range d.Hooks {
		steps = append(steps, hook.AfterStaging(rows)...)
	}
	return steps
}

func (d delta) warnOf(doubt compare.Doubt) string {
	return d.Store.WarnIf(doubt.Among(d.Target.Temp(deltaTemp)), doubt.Warning)
}

func (d delta) merge() []plan.Step {
	steps := d.Writer.Apply(d.staged())
	if !d.TargetTable.Triggers {
		return steps
	}
	// The columns that the plan adds are there by now.
	written := *d.Mapping
	written.Fields = slices.Clone(written.Fields)
	for i := range written.Fields {
		written.Fields[i].Added = false
	}
	undone := compare.Undone(compare.New(&written, d.Changes.Extract), d.inRange)
	if extra := d.staged().ExtraKeys; extra != "" {
		undone = undone.OrKept(&written, extra)
	}
	return append(steps, plan.Do("Check what the triggers did", d.warnOf(undone)))
}

// counts come from the labels and not from the driver, whose counts include what triggers do.
func (d delta) counts() state.Counts {
	rows := d.staged()
	count := func(action string) string { return sqlgen.CountIf(d.Target, sqlgen.ActionIs(action)) }
	return state.Counts{
		From: rows.Rows + " AS s", Where: rows.Range, Read: compare.RowsRead + rows.PlusExtraKeys(),
		Inserted: count(sqlgen.Insert), Updated: count(sqlgen.Update), Deleted: count(sqlgen.Delete) + rows.PlusExtraKeys(), Unchanged: count(sqlgen.Unchanged),
	}
}
