package sqlgen

import "strings"

// Meter is a Dialect whose server counts what a transaction writes to a Metered table.
type Meter interface {
	// Meter gives a statement that starts counting in the open transaction, and two expressions
	// that read the counts before it commits.
	Meter(table string) (start, inserted, updated string)
}

// onePass reports whether nothing needs the rows' labels: no guard, no deletion, and no count.
func (l Load) onePass() (Meter, bool) {
	meter, metered := l.Target.(Meter)
	_, flagged := l.flagField()
	checked := !l.Plain() || len(l.comparison().Faults()) > 0 || !l.TargetTable.UniqueOn(l.KeyNames())
	labelled := checked || flagged || l.Everything || l.SplitDelta || l.UpdateInsert || l.Staging != nil
	return meter, metered && l.TargetTable.Metered && !labelled && len(l.differences()) > 0
}

// onePassProgram lets the MERGE do the comparing, so that each key is looked up only once.
func (l Load) onePassProgram(meter Meter) Program {
	rows := l.Target.Temp(LandingTemp)
	stage := l.land()
	if !l.Remote {
		stage = step("Stage the delta", InsertInto(rows, Each(l.Noted(l.Extract), l.quoted), "", l.Query(l.Extract)))
	}
	merge := l.merge(rows)
	merge.Differs = strings.Join(l.differences(), "\nOR ")
	start, inserted, updated := meter.Meter(l.TargetName())
	metered := Select([]string{l.Target.Count("*") + " AS staged", inserted + " AS inserted", updated + " AS updated"}, rows)
	counts := countsOf(Nest(metered)+" AS m", [5]string{"staged", "inserted", "updated", "0", "staged - inserted - updated"})

	var reuse Step
	if l.Ranged {
		reuse = l.emptyStaging(LandingTemp)
	}
	setup := []Step{l.addColumns(), step("Create the staging", l.CreateLanding(l.Extract))}
	apply := l.transaction(step("Merge into the target", append([]string{start}, l.Target.Apply(merge)...)...), l.record(counts))
	return l.program("", setup, append([]Step{reuse, stage}, apply...), LandingTemp)
}
