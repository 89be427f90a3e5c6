package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/engine/internal/db"
)

// A pooler may hand the server's session to another client whenever no transaction is open. So
// every setting is made for one transaction only, and a pinned connection begins its next
// transaction in the same trip that ends the last.

// The states of a session's transaction, as the server reports them.
const (
	idle   = 'I'
	failed = 'E'
)

// session is a connection to the server, and what is known of its transaction.
type session struct {
	pg *pgconn.PgConn
	// settings is the statement that opens each transaction.
	settings string
	pinned   bool
	// begun is set while the caller's own transaction is open, as opposed to one that only pins.
	begun bool
	// copied is set while rows that were copied outside the caller's transaction await their commit.
	copied bool
}

// settingsFor fixes how values print, and makes the server notice soon that a killed client is
// gone, which frees its lock. Servers on Windows refuse that last setting.
func settingsFor(config db.Config, major int, windows bool) string {
	var calls []string
	set := func(wanted bool, name, value string) {
		if wanted {
			calls = append(calls, fmt.Sprintf("set_config('%s', '%s', true)", name, value))
		}
	}
	set(true, "application_name", db.Application)
	set(true, "datestyle", "ISO")
	set(true, "intervalstyle", "postgres")
	set(true, "extra_float_digits", "3")
	set(true, "bytea_output", "hex")
	set(true, "lock_timeout", fmt.Sprint(config.LockTimeout.Milliseconds()))
	set(config.ReadOnly, "transaction_read_only", "on")
	set(major >= 10, "idle_in_transaction_session_timeout", "0")
	set(major >= 11, "jit", "off")
	set(major >= 14 && !windows, "client_connection_check_interval", "200")
	return "SELECT " + strings.Join(calls, ", ")
}

// trip is the caller's statements, among those that begin and end their transactions.
type trip struct {
	*session
	batch pgconn.Batch
	// callers says of each statement whether it is the caller's.
	callers []bool
	open    bool
}

func (t *trip) add(statements ...string) {
	for _, sql := range statements {
		t.batch.ExecParams(sql, nil, nil, nil, nil)
		t.callers = append(t.callers, false)
	}
}

// begin names the isolation, since a stricter default would hide what was committed during the wait for a lock.
func (t *trip) begin() {
	if !t.open {
		t.add("BEGIN ISOLATION LEVEL READ COMMITTED", t.settings)
		t.open = true
	}
}

// commit checks the deferred constraints first. A COMMIT that fails would unpin the session.
func (t *trip) commit() {
	if t.open {
		t.add("SET CONSTRAINTS ALL IMMEDIATE", "COMMIT")
	}
	t.open, t.begun, t.copied = false, false, false
}

func (t *trip) rollBack() {
	if t.open {
		t.add("ROLLBACK")
	}
	t.open, t.begun, t.copied = false, false, false
}

// plan arranges a trip. What it writes outside the caller's transaction is committed at its end.
func (s *session) plan(statements []db.Statement, format int16, writes bool) *trip {
	status := s.pg.TxStatus()
	t := &trip{session: s, open: status != idle}
	switch {
	case status == failed && !s.begun:
		t.rollBack()
	case s.copied:
		t.commit()
	}
	for _, statement := range statements {
		switch statement.SQL {
		case dialect{}.Begin():
			t.begin()
			s.begun = true
		case dialect{}.Commit():
			t.commit()
		case dialect{}.Rollback():
			t.rollBack()
		default:
			switch {
			case statement.ReadOnly && !s.begun:
				t.begin()
				t.add("SET TRANSACTION READ ONLY")
				writes = true // The transaction must end with the trip, even on a pinned session.
			case s.pinned || status != idle || writes:
				t.begin()
			case s.settings != "":
				// The statements of one trip share a transaction, so a lone query needs no BEGIN.
				t.add(s.settings)
			}
			t.batch.ExecParams(statement.SQL, parameters(statement), nil, nil, []int16{format})
			t.callers = append(t.callers, true)
		}
	}
	if !s.begun && (writes || !s.pinned) {
		t.commit()
	}
	if s.pinned {
		t.begin()
	}
	return t
}

// send hands the result of each of the caller's statements to read, and stops the trip if read fails.
func (t *trip) send(ctx context.Context, read func(*pgconn.ResultReader) error) (stopped, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	results := t.pg.ExecBatch(running, &t.batch)
	for i := 0; stopped == nil && results.NextResult(); i++ {
		result := results.ResultReader()
		if t.callers[i] {
			if stopped = read(result); stopped != nil {
				stop()
			}
		}
		_, _ = result.Close() // Closing the results reports the same error.
	}
	return stopped, results.Close()
}

// close first gives up what a pinned session holds, since a pooler may keep that session alive.
func (s *session) close(ctx context.Context) error {
	if !s.pg.IsClosed() && !s.pg.IsBusy() && s.pg.TxStatus() != idle {
		// If this fails, a transaction is left open, and the pooler then closes the session too.
		_ = s.pg.Exec(ctx, "ROLLBACK; BEGIN; DISCARD TEMP; RESET lock_timeout; SELECT pg_advisory_unlock_all(); COMMIT").Close()
	}
	return s.pg.Close(ctx)
}

// parameters are sent as text of no type, which the server reads as the type that its place needs.
func parameters(statement db.Statement) [][]byte {
	values := make([][]byte, len(statement.Args))
	for i, arg := range statement.Args {
		if arg.Value != nil {
			values[i] = append([]byte{}, db.Text(arg.Value)...)
		}
	}
	return values
}

// endedWhileIdle reports whether the server closed the session before the trip began.
func endedWhileIdle(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == "57P05"
}

// poolsStatements reports whether a pooler closed the session because it allows no transaction.
func poolsStatements(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.Contains(server.Message, "statement pooling")
}
