package inspect

import (
	"context"
	"slices"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/write"
)

// Page picks pending rows.
type Page struct {
	Offset, Limit int
	// Action and Key are as in a compare.Filter, and may be empty.
	Action, Key string
	// WindowOnly does not look for rows that have left the source, which takes a scan of all its keys.
	WindowOnly bool
	// Run picks the rows that a past run changed instead, or if it is negative, the last run that changed any.
	// With Undo, it picks those that taking back that run would change.
	Run  int64
	Undo bool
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
	Mode             string
	Versioned        bool
	// Run is the one that the Page picked, or nil.
	Run *state.Run
}

// PreviewOf counts the pending rows, and lists a page of them unless its Limit is zero. With
// buckets, it adds a histogram of their watermarks.
func PreviewOf(ctx context.Context, t *table.Table, page Page, buckets int) (Preview, error) {
	next, err := findPending(ctx, t, page, page.Limit > 0 || buckets > 0)
	if err != nil {
		return Preview{}, err
	}
	defer next.close(ctx)
	m := t.Mapping
	p := Preview{Watermark: m.Axis.Text(t.Start.Watermark), Since: m.Axis.Text(next.survey.Window.From), Mode: t.Config.EffectiveMode()}
	if p.Headings, p.Versioned, p.Run = headings(next.mapping), next.versioned, next.run; p.Run != nil {
		p.Watermark, p.Since = p.Run.Before, p.Run.From
	}
	if p.Counts, err = next.delta.Counts(ctx, next.filter); err != nil {
		return p, err
	}
	extra, passingExtra, err := next.countExtra(ctx)
	if err != nil {
		return p, err
	}
	labelled := p.Counts.Passing.Changes()
	p.Counts.All, p.Counts.Passing.Deleted = p.Counts.All.Plus(state.Totals{Read: extra, Deleted: extra}), p.Counts.Passing.Deleted+passingExtra
	if p.Warnings, err = pendingWarnings(ctx, t, next, p.Counts, extra); err != nil {
		return p, err
	}
	if page.Limit > 0 && p.Counts.Passing.Changes() > int64(page.Offset) {
		err = next.rows(ctx, page, &labelled, func(row compare.Row) error {
			p.Rows = append(p.Rows, row)
			return nil
		})
	}
	if err == nil && buckets > 0 && p.Counts.Oldest.Text != "" {
		p.Histogram, err = next.delta.Histogram(ctx, p.Counts, buckets)
	}
	return p, err
}

func pendingWarnings(ctx context.Context, t *table.Table, next *pending, counts compare.Counts, extra int64) ([]problem.Advice, error) {
	if next.run != nil {
		return nil, nil
	}
	m := t.Mapping
	warnings := append(t.Assessment.And(problem.Assessment{Hazards: next.survey.Hazards}).Warnings(), counts.Warnings(t.Config.Rejects())...)
	if extra > 0 && !next.extra.Listable() {
		warnings = append(warnings, extraUnlisted)
	}
	removals := counts.All.Deleted
	if t.Config.Replaces() {
		removals -= counts.All.Inserted
	}
	hazards, err := write.Emptying(ctx, t.Source, m, extra)
	if err == nil && hazards == nil && write.For(m, false).Removes() {
		hazards, err = write.MassDeletion(ctx, t.Conn.Reader, m, removals)
	}
	if err != nil {
		return nil, err
	}
	for _, hazard := range hazards {
		warnings = append(warnings, hazard.Message)
	}
	doubts, err := next.delta.Doubts(ctx)
	return append(warnings, doubts...), err
}

// PendingRows streams a page of the pending rows without counting them. A Limit of zero means all of them.
func PendingRows(ctx context.Context, t *table.Table, page Page, each func(compare.Row) error) error {
	next, err := findPending(ctx, t, page, true)
	if err != nil {
		return err
	}
	defer next.close(ctx)
	return next.rows(ctx, page, nil, each)
}

// Explain gives the server's own plan for the query that finds the pending rows. For a remote
// source, that is the query which reads it.
func Explain(ctx context.Context, t *table.Table) (string, error) {
	m, w := t.Mapping, capture.Since(t, t.Start.Watermark)
	query := w.Extract().Query(m)
	if !m.Remote {
		x, _, err := pendingExtract(ctx, t)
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
