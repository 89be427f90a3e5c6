package sqlserver

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	tds "github.com/microsoft/go-mssqldb"

	"tidemark/engine/internal/db"
)

const (
	separator = ";\n"
	// cancelGrace is how long a server has to acknowledge a cancel before its line is cut.
	cancelGrace = 500 * time.Millisecond
)

// conn drives one of the driver's connections directly. Under database/sql, a pool would reset or
// replace the session, and with it the temporary tables, the lock and the transaction.
type conn struct {
	db.Tracer
	connector *connector
	session   *tds.Conn
	line      *line

	identity      identity
	server        db.Server
	abortsOnError bool
	// interrupted is set once a request was cancelled, at a point that is not known.
	interrupted bool
}

// Server includes what any connection has learnt about bulk copy.
func (c *conn) Server() db.Server {
	server := c.server
	if refusal := c.connector.bulkRefusal.Load(); refusal != nil {
		server.BulkRefusal = *refusal
	}
	server.NoBulkCopy = c.connector.noBulkCopy || server.BulkRefusal != ""
	return server
}

func (c *conn) Raw() db.RawCopier { return nil }

func (c *conn) Pin(bool) {}

func (c *conn) Reusable() bool { return c.alive() && !c.interrupted }

func (c *conn) alive() bool { return c.line.intact() && c.session.IsValid() }

// Close leaves the driver's own Close out: that hands the session's buffer to other connections
// while a reader that was cut off may still be using it.
func (c *conn) Close() error {
	c.line.cut()
	return nil
}

// passThrough carries a caller's own error out of a request.
type passThrough struct{ error }

// request runs one exchange with the server, and classifies its error.
func (c *conn) request(ctx context.Context, exchange func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !c.alive() {
		return db.Errorf(db.Transient, "the connection to the server is closed")
	}
	finished := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(cancelGrace):
			c.line.cut()
		}
	})
	err := exchange()
	close(finished)
	if !disarm() {
		c.interrupted = true
	}
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[passThrough](err); ok {
		return own.error
	}
	if !answered(err) && !errors.Is(err, ctx.Err()) {
		c.line.cut()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return classify(err)
}

// refused reports whether err is the server's considered answer, which asking again will not change.
func (c *conn) refused(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && c.alive() &&
		!db.Is(err, db.Transient) && !db.Is(err, db.LockTimeout) && !db.Is(err, db.Misconfigured)
}

// Exec returns the sum of the counts that the server reports, which include those of triggers.
func (c *conn) Exec(ctx context.Context, statements ...db.Statement) (int64, error) {
	if len(statements) == 0 {
		return 0, nil
	}
	texts := make([]string, len(statements))
	var args []db.Arg
	for i, statement := range statements {
		texts[i] = statement.SQL
		args = append(args, statement.Args...)
	}
	// The last semicolon ends a MERGE, and keeps the driver from taking one word for a procedure.
	batch := strings.Join(texts, separator) + ";"
	if len(statements) > 1 && !c.abortsOnError {
		batch = "BEGIN TRY\n" + batch + "\nEND TRY\nBEGIN CATCH\nTHROW;\nEND CATCH;"
	}
	values, err := c.bind(args)
	if err != nil {
		return 0, err
	}
	return c.exec(ctx, batch, values)
}

func (c *conn) exec(ctx context.Context, batch string, values []driver.NamedValue) (count int64, err error) {
	err = c.request(ctx, func() error {
		statement, err := c.prepare(ctx, batch)
		if err != nil {
			return err
		}
		result, err := statement.ExecContext(ctx, values)
		if err != nil {
			return err
		}
		count, err = result.RowsAffected()
		return err
	})
	return count, err
}

// prepare sends nothing.
func (c *conn) prepare(ctx context.Context, batch string) (*tds.Stmt, error) {
	statement, err := c.session.PrepareContext(ctx, batch)
	if err != nil {
		return nil, err
	}
	return statement.(*tds.Stmt), nil
}
