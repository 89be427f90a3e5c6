package inspect

import (
	"context"
	"slices"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/write"
)

// Page picks pending rows.
type Page struct {
	Offset, Limit int
	// Action and Key are as in a compare.Filter, and may be empty.
	Action, Key string
}

func (p Page) filter() (compare.Filter, error) {
	if !slices.Contains([]string{"", sqlgen.Insert, sqlgen.Update, sqlgen.Delete}, p.Action) {
		return compare.Filter{}, problem.Misuse("%q is not a kind of change", p.Action).Advise("Use insert, update or delete.")
	}
	if p.Offset < 0 || p.Limit < 0 {
		return compare.Filter{}, problem.Misuse("a limit or an offset cannot be negative").Advise("Give a number of rows.")
	}
	return compare.Filter{Actions: sqlgen.NonEmpty([]string{p.Action}), Key: p.Key}, nil
}

// Heading describes a column of the rows that are shown.
type Heading struct {
	Name    string
	Key     bool
	Numeric bool
}

func headings(m *mapping.Mapping) (all []Heading) {
	for _, f := range m.KeysFirst() {
		all = append(all, Heading{Name: f.Name, Key: f.Key, Numeric: f.Origin.Kind.Numeric()})
	}
	return all
}

// Preview is what the next load would change.
type Preview struct {
	// Since is the watermark less the look-back.
	Watermark, Since string
	Counts           compare.Counts
	Headings         []Heading
	Rows             []compare.Row
	Histogram        []int64
	Warnings         []problem.Advice
}

// pending surveys the next load's window, and gives the extract that reads it.
func pending(ctx context.Context, t *table.Table) (compare.Extract, capture.Survey, error) {
	survey, err := capture.SurveySince(ctx, t, t.Start.Watermark)
	// Without undated rows, the window is one plain stretch of the index, which is read fastest and in order.
	survey.Window.Undated = survey.Undated > 0
	x := survey.Window.Extract()
	x.Seek = t.Mapping.Seeks(survey.Rows)
	return x, survey, err
}

// PreviewOf counts the pending rows, and lists a page of them unless its Limit is zero. With
// buckets, it adds a histogram of their watermarks.
func PreviewOf(ctx context.Context, t *table.Table, page Page, buckets int) (Preview, error) {
	filter, err := page.filter()
	if err != nil {
		return Preview{}, err
	}
	x, survey, err := pending(ctx, t)
	if err != nil {
		return Preview{}, err
	}
	x.KeepWatermark = page.Limit > 0 || buckets > 0
	delta, err := compare.Open(ctx, t, x, survey.Window.Values)
	if err != nil {
		return Preview{}, err
	}
	defer delta.Close(ctx)
	counts, err := delta.Counts(ctx, filter)
	if err != nil {
		return Preview{}, err
	}
	m := t.Mapping
	p := Preview{Watermark: m.Axis.Text(t.Start.Watermark), Since: m.Axis.Text(survey.Window.From), Counts: counts, Headings: headings(m)}
	if p.Warnings, err = pendingWarnings(ctx, t, survey, counts); err != nil {
		return p, err
	}
	doubts, err := delta.Doubts(ctx)
	if p.Warnings = append(p.Warnings, doubts...); err != nil {
		return p, err
	}
	if page.Limit > 0 && counts.Passing.Changes() > int64(page.Offset) {
		err = delta.Rows(ctx, filter, page.Offset, page.Limit, func(row compare.Row) error {
			p.Rows = append(p.Rows, row)
			return nil
		})
	}
	if err == nil && buckets > 0 && counts.Oldest.Text != "" {
		p.Histogram, err = delta.Histogram(ctx, counts, buckets)
	}
	return p, err
}

func pendingWarnings(ctx context.Context, t *table.Table, survey capture.Survey, counts compare.Counts) ([]problem.Advice, error) {
	warnings := append(t.Assessment.And(problem.Assessment{Hazards: survey.Hazards}).Warnings(), counts.Warnings()...)
	if !write.For(t.Mapping, false).Removes() {
		return warnings, nil
	}
	hazards, err := write.MassDeletion(ctx, t.Conn.Reader, t.Mapping, counts.All.Deleted)
	for _, hazard := range hazards {
		warnings = append(warnings, hazard.Message)
	}
	return warnings, err
}

// PendingRows streams a page of the pending rows without counting them. A Limit of zero means all of them.
func PendingRows(ctx context.Context, t *table.Table, page Page, each func(compare.Row) error) error {
	filter, err := page.filter()
	if err != nil {
		return err
	}
	x, survey, err := pending(ctx, t)
	if err != nil {
		return err
	}
	x.KeepWatermark = true
	delta, err := compare.Open(ctx, t, x, survey.Window.Values)
	if err != nil {
		return err
	}
	defer delta.Close(ctx)
	return delta.Rows(ctx, filter, page.Offset, page.Limit, each)
}

// Explain gives the server's own plan for the query that finds the pending rows. For a remote
// source, that is the query which reads it.
func Explain(ctx context.Context, t *table.Table) (string, error) {
	m, w := t.Mapping, capture.Since(t, t.Start.Watermark)
	query := w.Extract().Query(m)
	if !m.Remote {
		x, _, err := pending(ctx, t)
		if err != nil {
			return "", err
		}
		query = compare.New(m, x).Labelled()
	}
	query, err := w.Values.Show(m.Source, query)
	if err != nil {
		return "", err
	}
	return t.Source.Explain(ctx, query)
}
