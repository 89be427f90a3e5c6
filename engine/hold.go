package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// A transaction can commit rows that are older than ones already loaded. So a value that was seen
// in the source becomes the watermark only through a load that starts reading after every
// transaction that was open at that moment has ended. This needs no clock.

// How long a plan waits for open transactions to end. Holding the watermark back means reading the
// window again, so a large window is worth a longer wait.
const (
	briefPatience = 250 * time.Millisecond
	longPatience  = 3 * time.Second
	pollInterval  = 20 * time.Millisecond
)

// advance is how far a load may move the watermark, and what it leaves for a later one.
type advance struct {
	to     mark.Value
	held   mark.Value
	heldBy []db.Transaction
}

// openTransactions lists none where the server hides them; the look-back is then the only defence.
func (s *session) openTransactions(ctx context.Context) ([]db.Transaction, error) {
	if s.job.Source.Scale(s.job.Mark.Origin).Settled("v") != "" {
		return nil, nil
	}
	open, err := s.source.OpenTransactions(ctx, s.job.SourceTable.Name.Database)
	if db.Is(err, db.Hidden) {
		return nil, nil
	}
	return open, err
}

// among keeps the open transactions that may be one of these.
func among(open []db.Transaction, ids []string) []db.Transaction {
	return slices.DeleteFunc(slices.Clone(open), func(t db.Transaction) bool {
		return len(ids) == 0 || !t.Anonymous && !slices.Contains(ids, t.ID)
	})
}

func transactionIDs(open []db.Transaction) []string {
	return sqlgen.Each(open, func(t db.Transaction) string { return t.ID })
}

// resumes returns the transactions that still hold the watermark of an interrupted load. While
// there are any, reading its first ranges again would settle nothing.
func (s *session) resumes(ctx context.Context) ([]db.Transaction, error) {
	if !s.resumeFrom.After(s.watermark) {
		return nil, nil
	}
	open, err := s.openTransactions(ctx)
	return among(open, s.heldBy), err
}

// settle decides the advance to a value that has just been seen.
func (s *session) settle(ctx context.Context, seen mark.Value, patience time.Duration) (advance, error) {
	if !seen.After(s.watermark) {
		return advance{to: s.watermark}, nil
	}
	open, err := s.openTransactions(ctx)
	for deadline := time.Now().Add(patience); err == nil && len(open) > 0 && time.Now().Before(deadline); {
		ids := transactionIDs(open)
		if err = pause(ctx, pollInterval); err == nil {
			open, err = s.openTransactions(ctx)
			open = among(open, ids)
		}
	}
	switch older := among(open, s.heldBy); {
	case len(open) == 0:
		return advance{to: seen}, err
	case len(older) > 0 && s.held.After(s.watermark):
		// Trading the older value for the new one could keep a busy source waiting for ever.
		return advance{to: s.watermark, held: s.held, heldBy: older}, nil
	default:
		return advance{to: mark.Max(s.watermark, s.held), held: seen, heldBy: open}, nil
	}
}

func (s *session) warnHeld(a advance) {
	if len(a.heldBy) > 0 {
		s.warn(HazardHeld, "The watermark is held at %s by %s in the source (%s). What is committed is loaded, and is read again until then.",
			s.show(a.to).orNone(), counted(int64(len(a.heldBy)), "open transaction", "open transactions"), nameTransactions(a.heldBy))
	}
}

func nameTransactions(open []db.Transaction) string {
	const named = 3
	return strings.Join(sqlgen.Each(open[:min(named, len(open))], func(t db.Transaction) string { return t.Description }), "; ")
}

// lockWait names a wait for a lock that ran out, and who may hold the lock.
func (e *Engine) lockWait(ctx context.Context, cause error, t Table, activity string) *Error {
	described := e.describe(cause)
	described.Message = "waited " + e.profile.LockTimeout.String() + " for a lock while " + activity + ": " + described.Message
	ctx, cancel := context.WithTimeout(ctx, longPatience)
	defer cancel()
	var open []db.Transaction
	for _, p := range e.pools() {
		if p != e.target && !strings.EqualFold(p.source.Name, t.From) {
			continue
		}
		if l, err := e.connect(ctx, p); err == nil {
			found, _ := l.OpenTransactions(ctx, "") // They only improve the message.
			open = append(open, found...)
			l.release()
		}
	}
	if len(open) > 0 {
		described.Message += "; open transactions: " + nameTransactions(open)
	}
	return described
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
