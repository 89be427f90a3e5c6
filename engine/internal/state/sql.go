package state

import (
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// setting gives a column its value, in an INSERT or an UPDATE.
type setting struct{ column, value string }

func bind(column string, p sqlgen.Param) setting { return setting{column, p.SQL()} }

func update(table string, settings []setting, from string, conditions ...string) string {
	list := sqlgen.List(sqlgen.Each(settings, func(s setting) string { return s.column + " = " + s.value }))
	return "UPDATE " + table + "\nSET " + list + sqlgen.If(from != "", "\nFROM "+from) + sqlgen.Where(conditions...)
}

// insert uses SELECT because Synapse takes nothing but constants in VALUES.
func insert(table string, settings []setting, conditions ...string) string {
	return insertFrom(table, settings, "", conditions...)
}

func insertFrom(table string, settings []setting, from string, conditions ...string) string {
	columns := sqlgen.Each(settings, func(s setting) string { return s.column })
	values := sqlgen.Each(settings, func(s setting) string { return s.value })
	return sqlgen.InsertInto(table, columns, "", sqlgen.SelectOne(strings.Join(values, ", "), from, conditions...))
}

// differs compares two texts, and takes NULL for empty text.
func differs(a, b string) string { return "COALESCE(" + a + ", '') <> COALESCE(" + b + ", '')" }

// instantOf reads an expression as a time; NULL is the zero one.
func instantOf(sql string, into *time.Time) db.Output {
	return db.Output{SQL: sql, Read: func(row db.Row, i int) {
		moment, _ := watermark.ParseMoment(row.Text(i))
		*into = moment.Time
	}}
}
