package engine

import (
	"time"

	"tidemark/engine/internal/db"
)

// Wrap passes each new connection through wrap, which is told whether it leads to a source.
func (e *Engine) Wrap(wrap func(conn db.Conn, source bool) db.Conn) {
	for _, p := range e.pools() {
		p.wrap = func(conn db.Conn) db.Conn { return wrap(conn, p != e.target) }
	}
}

// Hurry shortens the waits between retries.
func (e *Engine) Hurry() {
	for i := range e.pauses {
		e.pauses[i] = time.Millisecond
	}
}
