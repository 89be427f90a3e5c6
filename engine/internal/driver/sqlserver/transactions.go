package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// openTransactions lists the read/write (1) and distributed (4) transactions that have written to the
// database, whoever's they are, and those of users that have touched it or are in it, and so may be
// about to. A statement outside any explicit transaction is found through its request.
// The last row says whether the database is a replica, where the writers cannot be seen.
const openTransactions = `SELECT t.transaction_id, t.transaction_begin_time, DATEDIFF(second, t.transaction_begin_time, GETDATE()),
	s.session_id, s.login_name, s.program_name
FROM sys.dm_tran_active_transactions t
LEFT JOIN (
	SELECT transaction_id, session_id FROM sys.dm_tran_session_transactions
	UNION SELECT transaction_id, session_id FROM sys.dm_exec_requests
) o ON o.transaction_id = t.transaction_id
LEFT JOIN sys.dm_exec_sessions s ON s.session_id = o.session_id
LEFT JOIN sys.dm_tran_database_transactions d
	ON d.transaction_id = t.transaction_id AND (d.database_id = DB_ID(@database) OR @hosted = 1)
WHERE t.transaction_type IN (1, 4) AND COALESCE(s.session_id, 0) <> @@SPID AND COALESCE(s.program_name, N'') <> @application
	AND (d.database_transaction_begin_time IS NOT NULL
		OR d.transaction_id IS NOT NULL AND (s.is_user_process = 1 OR t.transaction_type = 4)
		OR s.is_user_process = 1 AND s.database_id = DB_ID(@database))
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, NULL
WHERE CAST(DATABASEPROPERTYEX(@database, 'Updateability') AS nvarchar(128)) = N'READ_ONLY'`

// tableWriters lists the sessions with a lock on a table that goes with writing to it, or altering it.
const tableWriters = `SELECT DISTINCT l.request_session_id, s.login_name, s.program_name
FROM sys.dm_tran_locks l LEFT JOIN sys.dm_exec_sessions s ON s.session_id = l.request_session_id
WHERE l.resource_type = 'OBJECT' AND l.resource_associated_entity_id = OBJECT_ID(@table)
	AND (l.resource_database_id = DB_ID(@database) OR @hosted = 1)
	AND l.request_status = 'GRANT' AND l.request_mode NOT IN ('Sch-S', 'IS', 'S') AND l.request_session_id <> @@SPID`

const lookbackHint = "Set lookback to more than the longest transaction that writes to the source."

func (c *conn) OpenTransactions(ctx context.Context, database string) ([]db.Transaction, error) {
	rows, err := c.activity(ctx, openTransactions, database, db.Arg{Name: "application", Value: db.Application})
	if err != nil {
		return nil, err
	}
	return transactionsOf(rows)
}

func (c *conn) Writers(ctx context.Context, table schema.Name) (sessions []string, err error) {
	rows, err := c.activity(ctx, tableWriters, table.Database, db.Arg{Name: "table", Value: table.Quoted(quote)})
	for _, row := range rows {
		sessions = append(sessions, describeSession(row))
	}
	return sessions, err
}

// activity asks what other sessions do in a database. Only a missing permission or a missing view
// means that this cannot be known. Any other error is passed on, so that no watermark moves after it.
func (c *conn) activity(ctx context.Context, query, database string, arg db.Arg) ([]db.Row, error) {
	if c.warehouse() {
		return nil, db.Errorf(db.Unsupported, "%s does not show its open transactions", platformNames[c.server.Platform]).WithHint(lookbackHint)
	}
	// In Azure SQL Database the views number databases otherwise than DB_ID, and show only one.
	var hosted int64
	grant := "GRANT VIEW SERVER STATE to the login"
	if c.server.Hosted {
		hosted = 1
		grant = "GRANT VIEW DATABASE STATE to the user (on Basic, S0, S1 and elastic pools, add the login to ##MS_ServerStateReader##)"
	}
	rows, err := db.All(ctx, c, db.Statement{SQL: query, Args: []db.Arg{
		arg, {Name: "database", Value: cmp.Or(database, c.identity.database)}, {Name: "hosted", Value: hosted},
	}})
	switch {
	case db.Is(err, db.Forbidden):
		return nil, db.Errorf(db.Hidden, "this login may not see other sessions: %v", err).WithHint("%s, so that a row that commits late is never missed.", grant)
	case db.Is(err, db.Invalid) && strings.Contains(err.Error(), "sys.dm_"):
		return nil, db.Errorf(db.Unsupported, "the server does not show its open transactions: %v", err).WithHint(lookbackHint)
	default:
		return rows, err
	}
}

// describeSession takes a session's ID, login and program.
func describeSession(row db.Row) string {
	if row[0] == nil {
		return "a transaction without a session"
	}
	return fmt.Sprintf("session %d of %s (%s)", row.Int(0), cmp.Or(row.Text(1), "the server"), cmp.Or(row.Text(2), "unnamed application"))
}

func transactionsOf(rows []db.Row) ([]db.Transaction, error) {
	var open []db.Transaction
	for _, row := range rows {
		if row[0] == nil {
			return nil, db.Errorf(db.Hidden, "a read-only database does not show the transactions of its primary").WithHint(lookbackHint)
		}
		// Numbers start again when the server does, so the time is part of the ID.
		began, _ := time.Parse(db.TimestampLayout, row.Text(1))
		id := fmt.Sprintf("%d@%s", row.Int(0), began.Format("20060102T150405"))
		if slices.ContainsFunc(open, func(t db.Transaction) bool { return t.ID == id }) {
			continue
		}
		age := time.Duration(row.Int(2)) * time.Second
		open = append(open, db.Transaction{ID: id, Description: fmt.Sprintf("%s, open for %s", describeSession(row[3:]), age)})
	}
	return open, nil
}
