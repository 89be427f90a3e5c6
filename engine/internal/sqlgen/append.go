package sqlgen

import (
	"slices"

	"tidemark/engine/internal/db"
)

// appendProgram needs no staging, sort or comparison: every row is new and has a key of its own.
func (l Load) appendProgram() Program {
	setup := []Step{l.addColumns(), l.createTarget()}
	var temps []string
	var before []Step
	fill := Step{Title: "Copy rows into the empty target", Role: Appends}
	converts := slices.ContainsFunc(l.Fields, func(f Field) bool { return l.converted(f) != l.staged(f) || f.Type.Base != f.Target.Type.Base })
	if l.Remote && l.Target.Traits().BulkIntoTarget && !converts {
		fill.Transfer = l.Landing(l.Extract)
		fill.Transfer.Into = db.Destination{Table: l.TargetName(), Columns: l.TargetColumns()}
	} else {
		if l.Remote {
			temps = []string{LandingTemp}
			setup = append(setup, step("Create the staging", l.CreateLanding(l.Extract)))
			before = []Step{l.emptyStaging(LandingTemp), l.land()}
		}
		rows := Select(Each(l.Fields, l.converted), l.comparison().Feed+" AS s")
		fill.Statements = l.Target.Append(l.TargetName(), l.TargetColumns(), l.Target.Recompile(rows))
	}
	copied := Cast(Copied.SQL(), "bigint")
	work := l.transaction(fill, l.record(countsOf("", [5]string{copied, copied, "0", "0", "0"})))
	program := l.program(If(l.TargetTable.Exists, l.TargetName()), setup, append(before, work...), temps...)
	program.Defaults[Copied] = Value{script: Subquery(l.CountTarget())}
	return program
}
