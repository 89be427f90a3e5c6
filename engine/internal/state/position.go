package state

import (
	"strings"
	"time"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// Position is how far a table has been loaded.
type Position struct {
	Watermark watermark.Value
	// Held is where the watermark may go once the source's transactions HeldBy have ended.
	Held   watermark.Value
	HeldBy []string
	// ResumeFrom is how far an interrupted load got while the watermark was held.
	ResumeFrom watermark.Value
}

// Values binds the position for the commit that stores it. control may be nil.
func (p Position) Values(m *mapping.Mapping, control *Control) sqlgen.Bindings {
	text := func(v watermark.Value) sqlgen.Value { return sqlgen.Optional(m.Axis.Text(v)) }
	values := sqlgen.Bindings{
		sqlgen.WatermarkAfter: text(p.Watermark), sqlgen.ResumeFrom: text(p.ResumeFrom),
		sqlgen.HeldWatermark: text(p.Held), sqlgen.HeldBy: sqlgen.Optional(strings.Join(p.HeldBy, " ")),
	}
	if control != nil {
		values[sqlgen.ControlNext] = control.spell(m, p.Watermark)
	}
	return values
}

// Start is the position from which a table's next run starts.
type Start struct {
	Position
	// ControlMoved means that someone else changed the watermark in the adopted control table.
	ControlMoved bool
	// Emptied is the refusal of a target that has lost its rows, or nil.
	Emptied *problem.Error
}

// Locate reads a table's stored state in the light of its mapping, the source's clock and the
// adopted control table, which may be nil.
func Locate(row Row, m *mapping.Mapping, control *Control, clock time.Time) (Start, problem.Assessment, error) {
	if !m.Config.Incremental() {
		return Start{}, problem.Assessment{}, nil
	}
	own, found := ownPosition(row, m)
	start := Start{Position: own}
	if control != nil {
		followed, hazards, err := followControl(row, m, control, clock, own)
		if err != nil {
			return start, found, err
		}
		start, found.Hazards = followed, append(found.Hazards, hazards...)
	}

	name, target, at := m.Config.Name, m.TargetTable.Name, m.Axis.Text(start.Watermark)
	if !row.Known && row.OtherTarget != "" {
		found.Hazards.Add(problem.Changed, "The target changed from %s to %s, which has a watermark of its own.", row.OtherTarget, target)
	}
	if m.Axis.InFuture(start.Watermark, clock) {
		found.Hazards.Add(problem.Skip, "The watermark %s is in the future, so rows dated before it are skipped. %s moves it back.", at, problem.Reset.For(name))
	}
	switch movedBack := own.Watermark.After(start.Watermark); {
	case row.TargetHasRows && !row.Refilled || !start.Watermark.IsSet():
	case row.TargetHadRows && !movedBack:
		start.Emptied = problem.Failure("the target %s was emptied or dropped since the last run, but the watermark is still %s", target, at).
			Advise("%s loads it again. Any other reset accepts that the older rows are gone.", problem.ResetFull.For(name))
		found.Refuse(start.Emptied)
	case start.Watermark.Compare(own.Watermark) != 0:
		found.Hazards.Add(problem.Skip, "The target %s has no rows, but %s holds the watermark %s, so older rows are not loaded. %s loads them.",
			target, control.Table.Name, at, problem.ResetFull.For(name))
	}
	return start, found, nil
}

// ownPosition is the stored position, unless that belongs to another column.
func ownPosition(row Row, m *mapping.Mapping) (p Position, found problem.Assessment) {
	if column := m.WatermarkIdentity(); row.Column != "" && row.Column != column {
		if row.Watermark != "" {
			found.Hazards.Add(problem.Changed, "The source or the watermark column changed since the last run, from %s to %s. "+
				"The old watermark does not apply, so every row is read again, as a backfill.", row.Column, column)
		}
		return p, found
	}
	var err error
	if p.Watermark, err = m.Axis.Parse(row.Watermark); err != nil {
		found.Refuse(problem.Failure("the stored watermark cannot be read: %v", err).Advise("Set it with %s.", problem.Reset.For(m.Config.Name)))
	}
	// These two only save work, so text that cannot be read counts as none.
	p.Held, _ = m.Axis.Parse(row.Held)
	p.ResumeFrom, _ = m.Axis.Parse(row.ResumeFrom)
	p.HeldBy = row.HeldBy
	return p, found
}

// followControl takes the control table's value where it is not the one that we left there.
func followControl(row Row, m *mapping.Mapping, control *Control, clock time.Time, own Position) (start Start, hazards problem.Hazards, err error) {
	start.Position = own
	if err := control.holds(m); err != nil || row.Known && row.ControlSeen != "" && row.ControlSeen == row.ControlWritten {
		return start, nil, err
	}
	value, err := control.parse(m, row.ControlSeen, clock)
	switch {
	case err != nil:
	case m.Axis.InFuture(value, clock):
		hazards.Add(problem.Data, "%s holds %s, which is in the future. Tidemark does not follow it, and the next load writes its own watermark there.",
			control.Table.Name, m.Axis.Text(value))
	case value.Compare(own.Watermark) != 0:
		if row.Known {
			hazards.Add(problem.Changed, "Someone moved the watermark in %s from %s to %s. Tidemark follows it.",
				control.Table.Name, watermark.Describe(m.Axis.Text(own.Watermark)), watermark.Describe(m.Axis.Text(value)))
		}
		start = Start{Position: Position{Watermark: value}, ControlMoved: row.Known}
	}
	return start, hazards, err
}
