package proof

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"tidemark/engine"
)

// A mark is a value of the watermark column: an ID, or the number of an Hour.
const (
	// none is NULL in a row, and no watermark in the state. It is below every other mark.
	none     = math.MinInt32
	lookback = 2
)

type deletion string

const (
	noDeletes    deletion = "ignored"
	removeRows   deletion = "removed"
	flagDeletion deletion = "flagged"
)

// version is a row of the source. No two have the same total, and a later one has a greater.
type version struct {
	id, total, mark int
	gone            bool
}

// stored is a row of the target.
type stored struct {
	version
	flagged bool
}

// model is what the documentation says, in memory.
type model struct {
	mode    engine.Mode
	deletes deletion
	// missing says that each load also deletes the keys that the source lacks.
	missing   bool
	source    []version
	target    map[int]stored
	watermark int
}

// newest gives each key's winning version. In a tie a row that stays beats one that is removed.
func (m *model) newest() map[int]version {
	stays := func(v version) int {
		if v.gone && m.deletes == removeRows {
			return 0
		}
		return 1
	}
	winners := map[int]version{}
	for _, v := range m.source {
		leader, contested := winners[v.id]
		if !contested || cmp.Or(cmp.Compare(v.mark, leader.mark), stays(v)-stays(leader), v.total-leader.total) > 0 {
			winners[v.id] = v
		}
	}
	return winners
}

// pending reports whether the next load reads a version.
func (m *model) pending(v version) bool { return v.mark == none || v.mark >= m.watermark-lookback }

// winners lists the winning versions that pass a test.
func (m *model) winners(keep func(version) bool) []version {
	return slices.DeleteFunc(slices.Collect(maps.Values(m.newest())), func(v version) bool { return !keep(v) })
}

// between tests whether a version's key has any version in a range.
func (m *model) between(from, to int) func(version) bool {
	return func(winner version) bool {
		return slices.ContainsFunc(m.source, func(v version) bool { return v.id == winner.id && v.mark >= from && v.mark <= to })
	}
}

// highest is where a whole load leaves the watermark.
func (m *model) highest() int {
	if m.mode != engine.ModeWatermark {
		return none
	}
	highest := m.watermark
	for _, v := range m.source {
		highest = max(highest, v.mark)
	}
	return highest
}

// merged is a copy of a target with these versions applied.
func (m *model) merged(target map[int]stored, versions []version) map[int]stored {
	target = maps.Clone(target)
	for _, v := range versions {
		target[v.id] = stored{version: v, flagged: v.gone && m.deletes == flagDeletion}
		if v.gone && m.deletes == removeRows {
			delete(target, v.id)
		}
	}
	return target
}

// loaded is a copy of a target after a load of these versions.
func (m *model) loaded(versions []version) map[int]stored {
	if m.missing {
		return m.withoutExtra(m.merged(m.target, versions))
	}
	return m.merged(m.target, versions)
}

// withoutExtra is a copy of a target, less the keys that are nowhere in the source.
func (m *model) withoutExtra(target map[int]stored) map[int]stored {
	target, known := maps.Clone(target), m.newest()
	for id, row := range target {
		if _, ok := known[id]; ok {
			continue
		}
		if target[id] = (stored{version: row.version, flagged: true}); m.deletes != flagDeletion {
			delete(target, id)
		}
	}
	return target
}

// changes counts the way from one target to another. Without a key, a changed row is one that goes and one that comes.
func (m *model) changes(before, after map[int]stored) (c Changes) {
	for id, row := range after {
		switch old, existed := before[id]; {
		case !existed:
			c.Inserted++
		case row.flagged && !old.flagged:
			c.Deleted++
		case row != old && m.mode == engine.ModeReplace:
			c.Inserted++
			c.Deleted++
		case row != old:
			c.Updated++
		}
	}
	for id := range before {
		if _, stays := after[id]; !stays {
			c.Deleted++
		}
	}
	return c
}

// partial reports whether a stopped run could have left this target and watermark: it has applied
// the versions up to some mark and no others, and that mark is not behind the watermark.
func (m *model) partial(apply func([]version) map[int]stored, versions []version, target map[int]stored, watermark int) bool {
	if watermark == m.watermark && maps.Equal(target, m.target) {
		return true
	}
	for _, cut := range append([]version{{mark: watermark}}, versions...) {
		done := slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return v.mark > cut.mark })
		if (watermark == m.watermark || cut.mark >= watermark) && maps.Equal(target, apply(done)) {
			return true
		}
	}
	return false
}
