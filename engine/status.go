package engine

import (
	"context"
	"time"

	"tidemark/engine/internal/sqlgen"
)

// lightRows is the most rows that a light status reads.
const lightRows = 100_000

// StatusOptions tune Status.
type StatusOptions struct {
	// Light counts pending rows only where that takes no scan of a large table.
	Light bool
}

// Status is where a table stands.
type Status struct {
	Watermark Watermark
	// Lag is the age of a date/time watermark by the source's clock; nil for IDs and before the first load.
	Lag *time.Duration
	// Pending counts the rows that would change the target; nil if Light left them uncounted.
	Pending *int64
	// LastRun is the newest entry of the history, if any.
	LastRun  *Run
	Warnings []string
}

// Status reports a table's watermark, lag, pending rows and last run. It writes nothing.
func (e *Engine) Status(ctx context.Context, table string, o StatusOptions) (Status, error) {
	return look(ctx, e, table, func(s *session) (Status, error) {
		status := Status{Watermark: s.show(s.watermark), Warnings: s.warnings()}
		if s.axis.Dated() && s.watermark.IsSet() {
			status.Lag = new(s.now().Sub(s.watermark))
		}
		runs, err := s.history(ctx, 1)
		if err != nil {
			return status, err
		}
		if len(runs) > 0 {
			status.LastRun = &runs[0]
		}
		if o.Light {
			if cheap, err := s.cheapToCount(ctx); !cheap {
				return status, err
			}
		}
		preview, err := s.preview(ctx, PreviewOptions{})
		if err == nil {
			status.Pending, status.Warnings = new(preview.Pending()), preview.Warnings
		}
		return status, err
	})
}

func (s *session) cheapToCount(ctx context.Context) (bool, error) {
	if s.targetTable.Rows > lightRows && !s.targetTable.IndexedOn(s.job.KeyNames()...) {
		return false, nil
	}
	// Without an index the whole source is read, so it is the whole source that must be small.
	w := s.since(s.watermark)
	if !s.markIndexed() {
		w.Window = sqlgen.Window{}
	}
	rows, err := s.source.count(ctx, w.values, s.job.Source.Recompile(s.job.CountUpTo(w.Window, lightRows+1)))
	return err == nil && rows <= lightRows, err
}
