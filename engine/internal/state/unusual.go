package state

import (
	"slices"
	"time"

	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
)

// UsualRuns is how many earlier entries of the log say what is usual for a table.
const UsualRuns = 30

// A load is unusual if it is this many times the median of the earlier ones, and also twice their
// greatest, so that a peak which comes every night is usual. Small loads never are.
const (
	timesTheMedian = 10
	fewestEarlier  = 3
	fewestRows     = 1000
	shortestTime   = 10 * time.Second
)

// routine reports whether the run is a load that ended well, and was not a table's first.
func (r Run) routine() bool {
	return r.Kind == plan.Load && r.Status == OK && (r.Before != "" || r.Column == "" && r.Inserted < r.Read)
}

// MayBeUnusual reports whether CompareWith could have anything to say, whatever came before.
func (r Run) MayBeUnusual() bool {
	return r.routine() && (r.Changes() >= fewestRows || r.Duration >= shortestTime)
}

// CompareWith adds a warning if the run is far larger or slower than those before it, which are listed newest first.
func (r Run) CompareWith(earlier []Run) Run {
	var warnings []problem.Advice
	var rows, times []int64
	for _, run := range earlier[:min(len(earlier), UsualRuns)] {
		if run.routine() {
			rows, times = append(rows, run.Changes()), append(times, int64(run.Duration))
		}
	}
	if !r.routine() || len(rows) < fewestEarlier {
		return r
	}
	if usual, far := farAbove(r.Changes(), rows); far && r.Changes() >= fewestRows {
		warnings = append(warnings, problem.Say("This load was far larger than usual: it changed %d rows, where the usual is %d. Check that the source was meant to change so much.",
			r.Changes(), usual))
	}
	if usual, far := farAbove(int64(r.Duration), times); far && r.Duration >= shortestTime {
		warnings = append(warnings, problem.Say("This load was far slower than usual: it took %s, where the usual is %s. %s has the time of each step.",
			r.Duration.Round(time.Second), time.Duration(usual).Round(time.Millisecond), problem.History.For(r.Table)))
	}
	r.Warnings, r.Unusual = slices.Concat(r.Warnings, warnings), warnings != nil
	return r
}

func farAbove(value int64, earlier []int64) (median int64, far bool) {
	slices.Sort(earlier)
	median = earlier[len(earlier)/2]
	return median, value > timesTheMedian*median && value > 2*earlier[len(earlier)-1]
}
