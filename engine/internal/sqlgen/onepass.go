package sqlgen

import "strings"

// onePass reports whether nothing needs the rows' labels: no guard, no deletion, and no count.
func (l Load) onePass() (RowCounters, bool) {
	meter, metered := l.Target.(RowCounters)
	_, flagged := l.flagField()
	checked := !l.Plain() || len(l.comparison().Faults()) > 0 || !l.TargetTable.UniqueOn(l.KeyNames())
	labelled := checked || flagged || l.Everything || l.SplitDelta || l.UpdateInsert || l.Staging != nil
	return meter, metered && l.TargetTable.RowCounters && !labelled && len(l.differences()) > 0
}

// onePassProgram lets the MERGE do the comparing, so that each key is looked up only once.
func (l Load) onePassProgram(meter RowCounters) Program {
	rows := l.Target.Temp(LandingTemp)
	stage := l.land()
	if !l.Remote {
		stage = step("Stage the delta", InsertInto(rows, Each(l.Noted(l.Extract), l.quoted), "", l.Query(l.Extract)))
	}
	merge := l.merge(rows)
	merge.Differs = strings.Join(l.differences(), "\nOR ")
	start, inserted, updated := meter.RowCounters(l.TargetName())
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
