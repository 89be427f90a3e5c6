package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

func (c *conn) Clock(ctx context.Context) (time.Time, error) {
	rows, err := db.Ask(ctx, c, "SELECT clock_timestamp(), EXTRACT(TIMEZONE FROM now()), current_setting('TimeZone')")
	if err != nil {
		return time.Time{}, err
	}
	now, err := time.Parse(db.TimestampTZLayout, rows[0].Text(0))
	name, offset := rows[0].Text(2), int(rows[0].Int(1))
	// The zone's rules tell when an hour repeats, but the server's offset has the last word.
	if zone, unknown := time.LoadLocation(name); unknown == nil {
		if _, ours := now.In(zone).Zone(); ours == offset {
			return now.In(zone), err
		}
	}
	return now.In(time.FixedZone(name, offset)), err
}

// describeSession lets a DBA find the session a, which holds the lock l.
const describeSession = `concat_ws(', ', 'pid ' || l.pid, 'user ' || pg_get_userbyid(a.usesysid), 'application ' || NULLIF(a.application_name, ''),
    'open for ' || date_trunc('second', clock_timestamp() - a.xact_start))`

// transactionsQuery reads pg_locks, which every role may, and which lists a transaction from its
// start: now() is fixed from then on, before anything is written. Background workers have no role.
// A prepared transaction has left its session, and with it the name under which it was seen.
const transactionsQuery = `SELECT l.pid || '@' || l.virtualxid, ` + describeSession + `, false
FROM pg_lock_status() l JOIN pg_stat_get_activity(NULL) a ON a.pid = l.pid
WHERE l.locktype = 'virtualxid' AND l.granted AND l.virtualxid = l.virtualtransaction AND l.pid <> pg_backend_pid()
  AND a.datid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND a.usesysid IS NOT NULL AND a.application_name <> '` + db.Application + `'
UNION ALL
SELECT 'prepared@' || transaction, 'prepared transaction ' || quote_literal(gid), true
FROM pg_prepared_xact() WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
UNION ALL
SELECT NULL, NULL, NULL WHERE pg_is_in_recovery()`

func (c *conn) OpenTransactions(ctx context.Context, _ string) ([]db.Transaction, error) {
	rows, err := db.Ask(ctx, c, transactionsQuery)
	if db.Is(err, db.Forbidden) {
		return nil, db.Errorf(db.Hidden, "this login may not read pg_locks and pg_stat_activity").
			WithHint("Grant it EXECUTE on pg_lock_status() and pg_stat_get_activity(integer).")
	}
	var open []db.Transaction
	for _, row := range rows {
		if row[0] == nil {
			return nil, db.Errorf(db.Hidden, "a standby does not show the primary's open transactions").
				WithHint("Read from the primary, or keep `lookback` longer than its longest transaction.")
		}
		open = append(open, db.Transaction{ID: row.Text(0), Description: row.Text(1), Anonymous: row.Bool(2)})
	}
	return open, err
}

func (c *conn) Writers(ctx context.Context, table schema.Name) ([]string, error) {
	table.Database = ""
	rows, err := db.Ask(ctx, c, `SELECT DISTINCT `+describeSession+`
FROM pg_locks l JOIN pg_stat_get_activity(NULL) a ON a.pid = l.pid
WHERE l.relation = to_regclass($1) AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND l.granted AND l.mode <> 'AccessShareLock' AND l.pid <> pg_backend_pid()`, quoted(table))
	return firstColumn(rows), err
}

func (c *conn) LockHolder(ctx context.Context, name string) (string, error) {
	rows, err := db.Ask(ctx, c, `SELECT concat_ws(', ', 'pid ' || l.pid, 'user ' || a.usename, 'connected for ' || date_trunc('second', clock_timestamp() - a.backend_start))
FROM pg_locks l LEFT JOIN pg_stat_activity a ON a.pid = l.pid
WHERE locktype = 'advisory' AND granted AND objsubid = 1
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND classid::bigint << 32 | objid::bigint = $1`,
		fmt.Sprint(lockKey(name)))
	return strings.Join(firstColumn(rows), "; "), err
}
