package testdb

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"tidemark/engine"
)

// Null is how Rows and Text show NULL.
const Null = "<null>"

// TimeLayout is how times are written and read.
const TimeLayout = "2006-01-02 15:04:05.999999999"

// Raw is SQL that stands in the place of a value.
type Raw string

// types spells each portable type for SQLite, PostgreSQL and T-SQL.
var types = map[string][3]string{
	"int":         {"INTEGER", "integer", "int"},
	"bigint":      {"INTEGER", "bigint", "bigint"},
	"bool":        {"BOOLEAN", "boolean", "bit"},
	"decimal":     {"DECIMAL(12,2)", "numeric(12,2)", "decimal(12,2)"},
	"float":       {"REAL", "double precision", "float"},
	"text":        {"TEXT", "text", "nvarchar(200)"},
	"longtext":    {"TEXT", "text", "nvarchar(max)"},
	"binary":      {"BLOB", "bytea", "varbinary(max)"},
	"uuid":        {"TEXT", "uuid", "uniqueidentifier"},
	"date":        {"DATE", "date", "date"},
	"timestamp":   {"TIMESTAMP", "timestamp", "datetime2(6)"},
	"timestamptz": {"TIMESTAMPTZ", "timestamptz", "datetimeoffset(6)"},
}

// placeholder also matches literals and quoted names, so that what they hold is left alone.
var placeholder = regexp.MustCompile(`'[^']*'|"[^"]*"|\{:?\w+\}|\?`)

// Pick chooses the spelling for this database.
func (db *DB) Pick(sqlite, postgres, tsql string) string {
	switch db.Driver {
	case engine.SQLite:
		return sqlite
	case engine.Postgres:
		return postgres
	default:
		return tsql
	}
}

// Name qualifies a table's name for the configuration.
func (db *DB) Name(table string) string {
	if db.Schema == "" {
		return table
	}
	return db.Schema + "." + table
}

// Table qualifies and quotes a table's name for SQL.
func (db *DB) Table(table string) string { return db.Name(db.Quote(table)) }

// Quote quotes an identifier.
func (db *DB) Quote(name string) string {
	doubled := `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	return db.Pick(doubled, doubled, "["+strings.ReplaceAll(name, "]", "]]")+"]")
}

// Type spells int, bigint, bool, decimal (12,2), float, text, longtext, binary, uuid, date,
// timestamp or timestamptz (both to the microsecond).
func (db *DB) Type(portable string) string {
	db.t.Helper()
	spelt, known := types[portable]
	if !known {
		db.t.Fatalf("no portable type is named %q", portable)
	}
	return db.Pick(spelt[0], spelt[1], spelt[2])
}

// Literal writes a value as SQL. A time is written as its wall clock, without a zone.
func (db *DB) Literal(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		quoted := "'" + strings.ReplaceAll(value, "'", "''") + "'"
		if strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII }) {
			return db.Pick("", "", "N") + quoted
		}
		return quoted
	case time.Time:
		return "'" + value.Format(TimeLayout) + "'"
	case bool:
		if value {
			return db.Pick("1", "true", "1")
		}
		return db.Pick("0", "false", "0")
	case []byte:
		return fmt.Sprintf(db.Pick("x'%s'", `'\x%s'::bytea`, "0x%s"), hex.EncodeToString(value))
	default:
		return fmt.Sprint(value)
	}
}

// Expand makes portable SQL native: {name} is a Table, {:name} a Type, and each ? the Literal of
// the next value. Exec, Rows, Text and Int all expand their SQL.
func (db *DB) Expand(query string, values ...any) string {
	db.t.Helper()
	return placeholder.ReplaceAllStringFunc(query, func(match string) string {
		switch {
		case match == "?" && len(values) > 0:
			value := values[0]
			values = values[1:]
			return db.Literal(value)
		case strings.HasPrefix(match, "{:"):
			return db.Type(match[2 : len(match)-1])
		case strings.HasPrefix(match, "{"):
			return db.Table(match[1 : len(match)-1])
		default:
			return match
		}
	})
}

// Exec runs one statement or several.
func (db *DB) Exec(query string, values ...any) {
	db.t.Helper()
	query = db.Expand(query, values...)
	if _, err := db.SQL.Exec(query); err != nil {
		db.t.Fatalf("%v\nin %.500s", err, query)
	}
}

// Insert adds rows that have a value for each column of the table.
func (db *DB) Insert(table string, rows ...[]any) {
	db.t.Helper()
	const mostRows = 1000 // T-SQL's limit for one VALUES list
	for len(rows) > 0 {
		tuples := make([]string, min(len(rows), mostRows))
		for i := range tuples {
			tuples[i] = db.Expand("(?"+strings.Repeat(", ?", len(rows[i])-1)+")", rows[i]...)
		}
		db.Exec("INSERT INTO "+db.Table(table)+" VALUES ?", Raw(strings.Join(tuples, ", ")))
		rows = rows[len(tuples):]
	}
}

// Series is a table expression named series, whose column n counts from 1 to last.
func (db *DB) Series(last int) string {
	from, terms := []string{}, []string{"1"}
	for power := 1; power <= max(last-1, 1); power *= 10 {
		from = append(from, fmt.Sprintf("(VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9)) AS d%d (d)", power))
		terms = append(terms, fmt.Sprintf("%d * d%[1]d.d", power))
	}
	sum := strings.Join(terms, " + ")
	return fmt.Sprintf(db.Pick(
		"(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT %d) SELECT n FROM s) AS series",
		"generate_series(1, %d) AS series (n)",
		"(SELECT "+sum+" AS n FROM "+strings.Join(from, ", ")+" WHERE "+sum+" <= %d) AS series"), last)
}

// Begin opens a transaction, which is rolled back if the test leaves it open.
func (db *DB) Begin() *sql.Tx {
	db.t.Helper()
	tx, err := db.SQL.Begin()
	check(db.t, err)
	db.t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

// Text reads the one value that a query returns.
func (db *DB) Text(query string, values ...any) string {
	db.t.Helper()
	rows := db.Rows(query, values...)
	if len(rows) != 1 || len(rows[0]) != 1 {
		db.t.Fatalf("%s returned %q, want one value", query, rows)
	}
	return rows[0][0]
}

// Int reads the one whole number that a query returns.
func (db *DB) Int(query string, values ...any) int64 {
	db.t.Helper()
	n, err := strconv.ParseInt(db.Text(query, values...), 10, 64)
	check(db.t, err)
	return n
}

// Tables lists the names of the tables in the test's schema, in order.
func (db *DB) Tables() []string {
	db.t.Helper()
	var names []string
	for _, row := range db.Rows(db.Pick(
		"SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1",
		"SELECT tablename FROM pg_tables WHERE schemaname = ? ORDER BY 1",
		"SELECT name FROM sys.tables WHERE schema_id = SCHEMA_ID(?) ORDER BY 1"), db.Schema) {
		names = append(names, row[0])
	}
	return names
}

// LockWaits counts the sessions of a PostgreSQL database that are waiting for a lock.
func (db *DB) LockWaits() int64 {
	db.t.Helper()
	return db.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
}

// Eventually waits for something that another session or the server does in its own time.
func (db *DB) Eventually(what string, done func() bool) {
	db.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			db.t.Fatalf("gave up waiting until %s", what)
		}
	}
}
