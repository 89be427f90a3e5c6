package engine

import (
	"context"
	"time"

	"tidemark/engine/internal/inspect"
	"tidemark/engine/internal/table"
)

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
	// WarningAdvice is the Warnings with their remedies as data.
	WarningAdvice []Advice
}

// Status reports a table's watermark, lag, pending rows and last run. It writes nothing.
func (e *Engine) Status(ctx context.Context, name string, o StatusOptions) (Status, error) {
	s, err := withTable(ctx, e, name, func(t *table.Table) (inspect.Status, error) { return inspect.StatusOf(ctx, t, o.Light) })
	status := Status{Watermark: Watermark(s.Watermark), Lag: s.Lag, Pending: s.Pending}
	if s.LastRun != nil {
		status.LastRun = new(runOf(*s.LastRun))
	}
	status.Warnings, status.WarningAdvice = warningsOf(s.Warnings)
	return status, err
}
