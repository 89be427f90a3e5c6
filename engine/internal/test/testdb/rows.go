package testdb

import (
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
)

// result is a query's rows as text. Each column knows whether it holds numbers or times.
type result struct {
	columns       []string
	number, timed []bool
	rows          [][]string
}

// Rows reads a query as text that is the same on every database: booleans are 0 and 1, decimals
// have no trailing zeros, times are in UTC and TimeLayout, and bytes are hexadecimal after 0x.
func (db *DB) Rows(query string, values ...any) [][]string {
	db.t.Helper()
	return db.query(db.Expand(query, values...)).rows
}

// Columns lists the names of a table's columns, in order.
func (db *DB) Columns(table string) []string {
	db.t.Helper()
	return db.query("SELECT * FROM " + db.Table(table) + " WHERE 1 = 0").columns
}

// Diff compares two queries, in any order of rows and on any two databases. It is empty if they
// agree, and otherwise lists some rows that only the first (-) or only the second (+) returns.
func Diff(a *DB, queryA string, b *DB, queryB string) string {
	a.t.Helper()
	first, second := a.query(a.Expand(queryA)), b.query(b.Expand(queryB))
	if len(first.columns) != len(second.columns) {
		return fmt.Sprintf("- columns %q\n+ columns %q", first.columns, second.columns)
	}
	surplus := map[string]int{}
	first.countRows(surplus, second, 1)
	second.countRows(surplus, first, -1)
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	var lines []string
	for _, row := range slices.Sorted(maps.Keys(surplus))[:min(len(surplus), 20)] {
		sign := "-"
		if surplus[row] < 0 {
			sign = "+"
		}
		lines = append(lines, fmt.Sprintf("%s %.300s", sign, row))
	}
	return strings.Join(lines, "\n")
}

// countRows adds step to the count of each row. SQLite keeps as text what the other side may keep as numbers or times.
func (r result) countRows(counts map[string]int, other result, step int) {
	for _, row := range r.rows {
		for i := range row {
			if other.number[i] {
				row[i] = trimZeros(row[i])
			} else if other.timed[i] {
				row[i] = normaliseTime(row[i])
			}
		}
		counts[fmt.Sprintf("%q", row)] += step
	}
}

func (db *DB) query(query string) result {
	db.t.Helper()
	rows, err := db.SQL.Query(query)
	if err != nil {
		db.t.Fatalf("%v\nin %.500s", err, query)
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	check(db.t, err)
	r := result{number: make([]bool, len(columns)), timed: make([]bool, len(columns))}
	cells, pointers := make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		r.columns = append(r.columns, column.Name())
		pointers[i] = &cells[i]
	}
	for rows.Next() {
		check(db.t, rows.Scan(pointers...))
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = r.text(i, cell, columns[i].DatabaseTypeName())
		}
		r.rows = append(r.rows, row)
	}
	check(db.t, rows.Err())
	return r
}

func (r result) text(column int, cell any, typeName string) string {
	switch value := cell.(type) {
	case nil:
		return Null
	case bool:
		if value {
			return "1"
		}
		return "0"
	case int64:
		r.number[column] = true
		return strconv.FormatInt(value, 10)
	case float64:
		r.number[column] = true
		return strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		if typeName == "TIME" {
			return value.Format("15:04:05.999999999")
		}
		r.timed[column] = true
		return value.UTC().Format(TimeLayout)
	}
	switch typeName {
	case "NUMERIC", "DECIMAL", "MONEY", "SMALLMONEY":
		r.number[column] = true
		return trimZeros(fmt.Sprintf("%s", cell))
	case "UNIQUEIDENTIFIER":
		var id mssql.UniqueIdentifier
		if id.Scan(cell) == nil {
			return strings.ToLower(id.String())
		}
	case "JSON", "JSONB", "XML":
		return fmt.Sprintf("%s", cell)
	}
	if bytes, ok := cell.([]byte); ok {
		return "0x" + hex.EncodeToString(bytes)
	}
	return fmt.Sprint(cell)
}

var fraction = regexp.MustCompile(`^-?\d+\.\d+$`)

func trimZeros(number string) string {
	if !fraction.MatchString(number) {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

func normaliseTime(text string) string {
	if at, ok := ParseTime(text); ok {
		return at.Format(TimeLayout)
	}
	return text
}

// ParseTime reads an ISO date or timestamp, such as a watermark, into UTC.
func ParseTime(text string) (time.Time, bool) {
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{TimeLayout, TimeLayout + "Z07:00", TimeLayout + " Z07:00", TimeLayout + "Z07", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), true
		}
	}
	return time.Time{}, false
}
