package proof

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"tidemark/engine/internal/test/testdb"
)

// period is a version of a row, in a target that keeps them. to is zero while it is open.
type period struct {
	id, total int
	from, to  time.Time
}

// checkVersions holds a target's history against what it was before a run, which has changed the open versions as given.
func (w *world) checkVersions(before, after map[int]stored) {
	periods := w.periods()
	for i, p := range periods {
		if !p.to.IsZero() && p.to.Before(p.from) {
			w.Fatalf("a version ends before it starts: %+v", p)
		}
		if i == 0 || periods[i-1].id != p.id {
			continue
		}
		if earlier := periods[i-1]; earlier.to.IsZero() || earlier.to.After(p.from) {
			w.Fatalf("two versions overlap: %+v and %+v", earlier, p)
		}
	}
	for _, old := range w.history {
		stays := func(p period) bool {
			return p.id == old.id && p.total == old.total && p.from.Equal(old.from) && (old.to.IsZero() || p.to.Equal(old.to))
		}
		if !slices.ContainsFunc(periods, stays) {
			w.Fatalf("the version %+v was rewritten: %+v", old, periods)
		}
	}
	// No two rows of the source have the same total, so each change is a tracked one.
	opened := maps.Clone(after)
	maps.DeleteFunc(opened, func(id int, row stored) bool { return before[id] == row })
	if len(periods) != len(w.history)+len(opened) {
		w.Fatalf("%d versions became %d, though %v were opened", len(w.history), len(periods), opened)
	}
	w.history = periods
}

// periods lists the target's versions, each key's in their order.
func (w *world) periods() (periods []period) {
	if !slices.Contains(w.Target.Tables(), "dst") {
		return nil
	}
	for _, row := range w.Target.Rows("SELECT id, total, valid_from, valid_to, is_current FROM {dst}") {
		p := period{id: w.Number(row[0]), total: w.Number(row[1])}
		p.from, _ = testdb.ParseTime(row[2])
		if p.to, _ = testdb.ParseTime(row[3]); p.from.IsZero() || p.to.IsZero() != (row[4] == "1") {
			w.Fatalf("a version has no start, or its end and its flag disagree: %v", row)
		}
		periods = append(periods, p)
	}
	end := func(p period) time.Time { return cmp.Or(p.to, time.Now().AddDate(1, 0, 0)) }
	slices.SortFunc(periods, func(a, b period) int { return cmp.Or(a.id-b.id, a.from.Compare(b.from), end(a).Compare(end(b))) })
	return periods
}
