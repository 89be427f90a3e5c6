package engine

import (
	"context"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/table"
)

// Pause says who holds a table's loads off, and why.
type Pause struct {
	Actor, Reason string
	Since         time.Time
}

// Pause makes every load of a table end as Skipped, whoever starts it, until Resume. A load that is
// under way goes on. Backfills, resets and repairs still run.
func (e *Engine) Pause(ctx context.Context, name, reason string) error {
	if creator, ok := e.registry.Pools.Target.Connector.(db.Creator); ok && !e.profile.ReadOnly {
		if err := creator.Create(); err != nil {
			return e.explain(err)
		}
	}
	return e.changePause(ctx, name, func(t *table.Target) error { return t.Store.Pause(ctx, t.Conn, reason) })
}

// Resume ends a table's pause, if it has one.
func (e *Engine) Resume(ctx context.Context, name string) error {
	return e.changePause(ctx, name, func(t *table.Target) error { return t.Store.Resume(ctx, t.Conn) })
}

func (e *Engine) changePause(ctx context.Context, name string, change func(*table.Target) error) error {
	_, err := table.WithTarget(ctx, e.registry, name, func(t *table.Target) (done struct{}, err error) {
		if err := t.MayPause(e.profile.Name); err != nil {
			return done, err
		}
		err = change(t)
		t.Conn.Broken = err != nil // A transaction may have been left open.
		return done, err
	})
	return e.explain(err)
}
