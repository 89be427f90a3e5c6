package engine

import (
	"context"
	"time"

	"tidemark/engine/internal/db"
)

// Wrap passes each new connection through wrap, which is told whether it leads to a source.
func (e *Engine) Wrap(wrap func(conn db.Conn, source bool) db.Conn) {
	for _, pool := range e.registry.Pools.All {
		pool.Connector = wrapped{pool.Connector, func(conn db.Conn) db.Conn { return wrap(conn, pool != e.registry.Pools.Target) }}
	}
}

// Replace makes every pool give out this connection, and reach no server.
func (e *Engine) Replace(conn db.Conn) {
	for _, pool := range e.registry.Pools.All {
		pool.Connector = replaced{pool.Connector, conn}
	}
}

type replaced struct {
	db.Connector
	conn db.Conn
}

func (r replaced) Connect(context.Context) (db.Conn, error) { return r.conn, nil }

type wrapped struct {
	db.Connector
	wrap func(db.Conn) db.Conn
}

func (w wrapped) Connect(ctx context.Context) (db.Conn, error) {
	conn, err := w.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return w.wrap(conn), nil
}

func (w wrapped) Create() error {
	if creator, ok := w.Connector.(db.Creator); ok {
		return creator.Create()
	}
	return nil
}

// Hurry shortens the waits between retries.
func (e *Engine) Hurry() { e.scheduler.FirstWait = 20 * time.Microsecond }
