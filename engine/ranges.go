package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/engine/internal/sqlgen"
)

// The rows in a range. A warehouse writes a file or a row group for each commit.
const (
	defaultBatchRows   = 100_000
	warehouseBatchRows = 10_000_000
)

// route is the way in which a window's rows reach the target.
type route struct {
	// direct ranges are read from the source one by one. Otherwise the window is staged once, which
	// scans the source once and finds every fault in the keys before the first commit.
	direct bool
	append bool
	// cuts are the ends of all the ranges but the last. A tie is never split.
	cuts []string
}

func (s *session) batchRows() int {
	if s.job.Target.Traits().Warehouse {
		return cmp.Or(s.table.BatchRows, warehouseBatchRows)
	}
	return cmp.Or(s.table.BatchRows, defaultBatchRows)
}

func (s *session) route(ctx context.Context, w window, found survey) (route, error) {
	job := s.job
	large := found.rows-found.undated > int64(s.batchRows())
	// A row that changes between two ranges comes twice, so the target must have a key to say so.
	keyed := job.TargetTable.UniqueOn(job.KeyNames())
	r := route{
		append: job.Plain() && !s.state.targetFilled && s.staging == nil && !job.Target.Traits().Warehouse,
		direct: large && keyed && job.TrustedKey() && s.markIndexed() && job.RemoveWhen == "" && s.staging == nil,
	}
	if (r.append || r.direct) && slices.ContainsFunc(job.Keys(), func(f sqlgen.Field) bool { return f.Nullable }) {
		nulls, err := s.source.count(ctx, nil, job.CountNullKeys())
		if err != nil {
			return r, err
		}
		r.append, r.direct = r.append && nulls == 0, r.direct && nulls == 0
	}
	if r.direct && s.axis.Type.TextDate {
		// The index is in the order of time only if all the dates are spelt alike.
		other, err := s.source.first(ctx, w.values.With(spelledAs(found.greatest)), job.SpelledOtherwise(w.Window))
		if err != nil {
			return r, err
		}
		r.direct = other == nil
	}
	var err error
	switch {
	case r.direct:
		r.cuts, err = s.walkIndex(ctx, w, found.greatest)
	case large:
		r.append = false
		r.cuts, err = s.sortOnce(ctx, w, found.greatest)
	}
	return r, err
}

// start is where the first direct range begins.
func (s *session) start(job *sqlgen.Job, w window) string {
	switch {
	case !w.Lower:
		lowest, _ := job.Source.Scale(job.Mark.Origin).Extremes()
		return lowest
	case job.Mark.Origin.TextDate:
		const widestOffset = 16 * time.Hour
		return s.axis.Text(w.from.Add(-widestOffset))
	default:
		return s.axis.Text(w.from)
	}
}

func (s *session) rangeValues(from, to string, first bool) sqlgen.Bindings {
	return sqlgen.Bindings{sqlgen.RangeFrom: s.markValue(from), sqlgen.RangeTo: s.markValue(to), sqlgen.FirstRange: sqlgen.Switch(first)}
}

func (s *session) walkIndex(ctx context.Context, w window, greatest string) ([]string, error) {
	var cuts []string
	for from := s.start(s.job, w); ; from = cuts[len(cuts)-1] {
		query := s.job.Source.Recompile(s.job.NextCut(w.Window, len(cuts) == 0, s.batchRows()))
		row, err := s.source.first(ctx, s.rangeValues(from, greatest, false), query)
		if row == nil || row.Text(0) == greatest {
			return cuts, err
		}
		cuts = append(cuts, row.Text(0))
	}
}

func (s *session) sortOnce(ctx context.Context, w window, greatest string) ([]string, error) {
	rows, err := s.source.all(ctx, w.values, s.job.Source.Recompile(s.job.Cuts(w.Window, s.batchRows())))
	last, _ := s.axis.Parse(greatest)
	var cuts []string
	for _, row := range rows {
		// The cuts are bound in the target's database, so they are spelt anew; infinity is no cut.
		if cut, err := s.axis.Parse(row.Text(0)); err == nil && cut.Compare(last) != 0 {
			cuts = append(cuts, s.axis.Text(cut))
		}
	}
	return slices.Compact(cuts), err
}
