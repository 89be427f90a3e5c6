package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/engine/internal/db"
)

// openTransactions lists the read/write (1) and distributed (4) transactions that have touched the
// database, or whose session is in it and so may be about to. A statement outside any explicit
// transaction is found through its request; a prepared distributed one may have no session left.
// The last row says whether the database is a replica, where the writers cannot be seen.
const openTransactions = `SELECT t.transaction_id, t.transaction_begin_time, s.session_id, s.login_name, s.program_name,
	DATEDIFF(second, t.transaction_begin_time, GETDATE())
FROM sys.dm_tran_active_transactions t
LEFT JOIN (
	SELECT transaction_id, session_id FROM sys.dm_tran_session_transactions
	UNION SELECT transaction_id, session_id FROM sys.dm_exec_requests
) o ON o.transaction_id = t.transaction_id
LEFT JOIN sys.dm_exec_sessions s ON s.session_id = o.session_id
WHERE t.transaction_type IN (1, 4)
	AND (s.is_user_process = 1 AND s.session_id <> @@SPID AND COALESCE(s.program_name, N'') <> @application
		OR s.session_id IS NULL AND t.transaction_type = 4)
	AND (s.database_id = DB_ID(@database) OR EXISTS (
		SELECT 1 FROM sys.dm_tran_database_transactions d
		WHERE d.transaction_id = t.transaction_id AND (d.database_id = DB_ID(@database) OR @azure = 1)))
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, NULL
WHERE CAST(DATABASEPROPERTYEX(@database, 'Updateability') AS nvarchar(128)) = N'READ_ONLY'`

const lookbackHint = "Set lookback to more than the longest transaction that writes to the source."

func (c *conn) OpenTransactions(ctx context.Context, database string) ([]db.Transaction, error) {
	if c.warehouse() {
		return nil, db.Errorf(db.Hidden, "%s does not show its open transactions", platformNames[c.server.Platform]).WithHint(lookbackHint)
	}
	// In Azure SQL Database the views number databases otherwise than DB_ID, and show only one.
	var azure int64
	grant := "GRANT VIEW SERVER STATE to the login"
	if edition := c.identity.edition; edition == editionAzureDatabase || edition == editionFabricDatabase {
		azure = 1
		grant = "GRANT VIEW DATABASE STATE to the user (on Basic, S0, S1 and elastic pools, add the login to ##MS_ServerStateReader##)"
	}
	rows, err := db.All(ctx, c, db.Statement{SQL: openTransactions, Args: []db.Arg{
		{Name: "application", Value: db.Application},
		{Name: "database", Value: cmp.Or(database, c.identity.database)},
		{Name: "azure", Value: azure},
	}})
	if err != nil && ctx.Err() == nil && c.alive() {
		return nil, db.Errorf(db.Hidden, "the server does not show its open transactions: %v", err).
			WithHint("%s, so that a row that commits late is never missed.", grant)
	}
	if err != nil {
		return nil, err
	}
	return transactionsOf(rows)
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
		owner := "a distributed transaction without a session"
		if row[2] != nil {
			owner = fmt.Sprintf("session %d of %s (%s)", row.Int(2), row.Text(3), cmp.Or(row.Text(4), "unnamed application"))
		}
		age := time.Duration(row.Int(5)) * time.Second
		open = append(open, db.Transaction{ID: id, Description: fmt.Sprintf("%s, open for %s", owner, age)})
	}
	return open, nil
}
