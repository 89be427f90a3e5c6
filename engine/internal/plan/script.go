package plan

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// Place is the database that a plan was made for.
type Place struct {
	// Location is how it was reached, and Server what it said about itself.
	Location string
	Server   db.Server
}

// script writes a plan for the database's own client. Its parameters get their values last.
type script struct {
	*Plan
	values sqlgen.Bindings
}

// Script is the plan as a commented script. product names the kind of database. The script stops
// anywhere but in its place, which is nil for a plan that was translated.
func (p *Plan) Script(product string, place *Place) string {
	d, s := p.dialect, script{p, p.shownValues()}
	if login := d.Login(); login != "" {
		s.values[sqlgen.Actor] = sqlgen.Script(login)
	}
	parts := slices.Concat([]string{sqlgen.Comment(strings.Join(s.header(product, place), "\n")), d.ScriptHeader()}, s.refusals(place))
	if catching, ok := d.(sqlgen.Catching); ok && !p.Rehearsal {
		parts = append(parts, s.stepsInTry(catching)...)
	} else {
		recovery := sqlgen.Each(p.OnFailure, func(s Shown) string { return s.SQL })
		parts = append(append(parts, s.steps()...), sqlgen.Comment("If a step fails, a run sends:\n"+strings.Join(recovery, "\n")))
	}
	text, _ := s.values.Show(d, strings.Join(sqlgen.NonEmpty(parts), "\n\n")+"\n") // New has found every value.
	return text
}

func (s script) header(product string, place *Place) []string {
	lines := []string{fmt.Sprintf("Tidemark: %s%s of %s, for %s", sqlgen.If(s.Rehearsal, "rehearsal of the "), s.Kind, s.Table, product)}
	if place != nil {
		name := place.Server.Name
		lines = append(lines, "Database: "+place.Location+sqlgen.If(name != "", " (server "+name+")")+". The script stops in any other.")
	}
	if (s.Kind == Load || s.Kind == Undo) && !s.Whole || s.Kind == Reset {
		lines = append(lines, fmt.Sprintf("Watermark: %s -> %s", watermark.Describe(s.Before), watermark.Describe(s.After)))
	}
	if s.Kind == Load && s.Whole {
		lines = append(lines, "Compares the source's "+problem.Count(s.Rows, "row", "rows")+" with the target")
	} else if s.Kind == Load || s.Kind == Backfill {
		lines = append(lines, fmt.Sprintf("Reads %s, from %s%s", problem.Count(s.Rows, "row", "rows"), watermark.Describe(s.From), sqlgen.If(s.To != "", " to "+s.To)))
	}
	if len(s.Values.Ranges) > 1 {
		lines = append(lines, fmt.Sprintf("A run repeats the steps marked * for each of %d ranges. This script does them once, for all the rows.", len(s.Values.Ranges)))
	}
	for _, h := range s.Hazards {
		lines = append(lines, "! "+h.Message.String())
	}
	return lines
}

// refusals stop a script before it has taken or written anything.
func (s script) refusals(place *Place) (parts []string) {
	d := s.dialect
	if place != nil {
		parts = append(parts, sqlgen.StopIf(d, "place", sqlgen.Stale, "this script is for another database: "+place.Location, d.Elsewhere(place.Server)...)+";")
	}
	if slices.ContainsFunc(s.Program.Steps(), func(s Step) bool { return s.Copy != nil }) {
		// Without its rows the script would move the watermark past them.
		stop := sqlgen.StopIf(d, "script", sqlgen.Stale, "this script is for reading only; run the load with tidemark", "1 = 1")
		parts = append(parts, sqlgen.Comment("The rows come from another database, which only Tidemark can copy. So this script stops here.")+"\n"+stop+";")
	}
	return parts
}

// steps gives one text for each step.
func (s script) steps() []string {
	steps := s.Program.Steps()
	texts := make([]string, len(steps))
	for i, step := range steps {
		sql := sqlgen.Terminated(step.Statements)
		if step.Copy != nil {
			sql = s.Steps[i].SQL
		}
		banner := sqlgen.If(s.Kind != Reset, Banner(steps, i))
		texts[i] = banner + sqlgen.Comment(fmt.Sprintf("%d. %s%s", i+1, step.Title, sqlgen.If(s.Steps[i].PerRange, " *"))) + "\n" + sql
	}
	return texts
}

// stepsInTry gives the run a token of its own, so that a second paste cannot log its failure as the first's.
func (s script) stepsInTry(d sqlgen.Catching) []string {
	variable := func(p sqlgen.Param) string { return s.dialect.Placeholder(string(p), 0) }
	opening := []string{d.OutsideTransaction()}
	for _, p := range []sqlgen.Param{sqlgen.Actor, sqlgen.Token, sqlgen.Failure} {
		opening, s.values[p] = append(opening, d.Declare(variable(p))), sqlgen.Script(variable(p))
	}
	opening = append(opening, "SET "+variable(sqlgen.Actor)+" = "+s.dialect.Login())

	steps, program := s.steps(), s.Program
	locked, started, ended := program.After(Locks), program.After(Starts), len(steps)-len(program.Cleanup)
	steps[started-1] = "SET " + variable(sqlgen.Token) + " = " + d.NewToken() + ";\n\n" + steps[started-1]
	if len(program.Names) > 0 {
		steps[started-1] += "\n\n-- Check that the columns are still there\n" + sqlgen.Terminated(sqlgen.Each(program.Names, d.Compile))
	}
	try := d.Try("\n"+strings.Join(steps[locked:ended], "\n\n")+"\n", program.Recovery(s.dialect))
	return slices.Concat([]string{sqlgen.Terminated(opening)}, steps[:locked], []string{try}, steps[ended:])
}

// Banner is the heading that goes before a step if the load begins there, or the bookkeeping does.
func Banner(steps []Step, i int) string {
	switch {
	case i > 0 && steps[i].Bookkeeping == steps[i-1].Bookkeeping:
		return ""
	case steps[i].Bookkeeping:
		return "-- ======== Bookkeeping ========\n\n"
	default:
		return "-- ======== The load ========\n\n"
	}
}
