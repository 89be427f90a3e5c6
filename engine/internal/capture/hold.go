package capture

import (
	"context"
	"slices"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// A transaction can commit rows that are older than ones already loaded. So when a load sees the
// source's newest value, it notes which transactions are open. The watermark advances to that value
// only after they have all ended and the rows have been read again. This rule needs no clock.

// advance is how far a load may move the watermark, and what it leaves for a later one.
type advance struct {
	to     watermark.Value
	held   watermark.Value
	heldBy []db.Transaction
}

func (a advance) position() state.Position {
	return state.Position{Watermark: a.to, Held: a.held, HeldBy: transactionIDs(a.heldBy)}
}

// nextWatermark is the rule for late commits. seen is the source's newest value, and open lists the
// transactions that were open when it was seen and still are.
func nextWatermark(from state.Position, seen watermark.Value, open []db.Transaction) advance {
	switch older := Among(open, from.HeldBy); {
	case !seen.After(from.Watermark):
		return advance{to: from.Watermark}
	case len(open) == 0:
		return advance{to: seen}
	case len(older) > 0 && from.Held.After(from.Watermark):
		// If each run held the newest value instead, a busy source could keep the watermark still for ever.
		return advance{to: from.Watermark, held: from.Held, heldBy: older}
	default:
		return advance{to: watermark.Max(from.Watermark, from.Held), held: seen, heldBy: open}
	}
}

// advanceTo decides how far the watermark may follow a survey that has just been made.
func advanceTo(ctx context.Context, t *table.Table, from state.Position, s Survey) (advance, error) {
	if !s.Newest.After(from.Watermark) {
		return nextWatermark(from, s.Newest, nil), nil
	}
	// Holding the watermark back means reading the window again, so a large window is worth a longer wait.
	timeout := 250 * time.Millisecond
	if s.Rows > mapping.DefaultBatchRows {
		timeout = 3 * time.Second
	}
	open, err := outlasting(ctx, t, timeout)
	return nextWatermark(from, s.Newest, open), err
}

// outlasting lists the transactions that are open now, and still are after the timeout.
func outlasting(ctx context.Context, t *table.Table, timeout time.Duration) ([]db.Transaction, error) {
	const pollInterval = 20 * time.Millisecond
	open, err := openTransactions(ctx, t)
	for deadline := time.Now().Add(timeout); err == nil && len(open) > 0 && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
		waitingFor := transactionIDs(open)
		open, err = openTransactions(ctx, t)
		open = Among(open, waitingFor)
	}
	return open, err
}

// stillHolding lists the transactions that held the watermark of an interrupted load, and still do.
func stillHolding(ctx context.Context, t *table.Table, from state.Position) ([]db.Transaction, error) {
	if !from.ResumeFrom.After(from.Watermark) {
		return nil, nil
	}
	open, err := openTransactions(ctx, t)
	return Among(open, from.HeldBy), err
}

// openTransactions lists none where the column's type rules out late commits. It also lists none
// where the server hides them, and the look-back is then the only defence.
func openTransactions(ctx context.Context, t *table.Table) ([]db.Transaction, error) {
	if c := ColumnOf(t.Mapping); c.scale().BeforeOpenTransactions(c.expr()) != "" {
		return nil, nil
	}
	open, err := t.Source.OpenTransactions(ctx, t.Mapping.SourceTable.Name.Database)
	if db.Is(err, db.Hidden) {
		return nil, nil
	}
	return open, err
}

// Among keeps the open transactions that may be one of those with these IDs.
func Among(open []db.Transaction, ids []string) []db.Transaction {
	return slices.DeleteFunc(slices.Clone(open), func(t db.Transaction) bool {
		return len(ids) == 0 || !t.Anonymous && !slices.Contains(ids, t.ID)
	})
}

func transactionIDs(open []db.Transaction) []string {
	return sqlgen.Each(open, func(t db.Transaction) string { return t.ID })
}
