package capture

import (
	"context"
	"errors"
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
	// blind is why the source's transactions could not be seen, if someone can change that.
	blind *db.Error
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
	next := nextWatermark(from, s.Newest, open)
	if hidden, ok := errors.AsType[*db.Error](err); ok && hidden.Class == db.Hidden {
		next.blind, err = hidden, nil
	}
	return next, err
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
	if db.Is(err, db.Hidden) {
		return nil, nil // advanceTo meets this too, and reports it.
	}
	return Among(open, from.HeldBy), err
}

// RulesOutLateCommits reports whether the watermark column's type tells what is committed. On a
// replica it does not, since that knows nothing of its primary's transactions.
func RulesOutLateCommits(t *table.Table) bool {
	c := ColumnOf(t.Mapping)
	return c.scale().BeforeOpenTransactions(c.expr()) != "" && !t.Source.Server().Replica
}

// openTransactions lists none on a platform that never shows them, where the look-back is the only defence.
func openTransactions(ctx context.Context, t *table.Table) ([]db.Transaction, error) {
	if RulesOutLateCommits(t) {
		return nil, nil
	}
	open, err := t.Source.OpenTransactions(ctx, t.Mapping.SourceTable.Name.Database)
	if db.Is(err, db.Unsupported) {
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
