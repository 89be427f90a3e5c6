package sqlgen

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tidemark/engine/internal/db"
)

// Param names a value that is bound when SQL is sent.
type Param string

// The bounds of what is read.
const (
	Lower      Param = "lower_bound"
	Upper      Param = "upper_bound"
	RangeFrom  Param = "range_from"
	RangeTo    Param = "range_to"
	FirstRange Param = "first_range"
	// Present is the source's clock, and Future the point past which a date cannot be a skewed clock.
	Present Param = "present"
	Future  Param = "future"
	// Probe is the operand of a single query: a pattern, or a value to start from.
	Probe Param = "probe"
	// Spelling is the pattern of dates that are spelt alike.
	Spelling Param = "spelling"
)

// The state as a plan saw it.
const (
	TableName       Param = "table_name"
	TargetName      Param = "target_table"
	Revision        Param = "revision"
	LastRunID       Param = "last_run_id"
	StoredWatermark Param = "stored_watermark"
	ControlSeen     Param = "control_seen"
	ControlMoved    Param = "control_moved"
)

// What a run records.
const (
	RunID           Param = "run_id"
	Token           Param = "token"
	Kind            Param = "kind"
	Status          Param = "status"
	Actor           Param = "actor"
	Reason          Param = "reason"
	Warnings        Param = "warnings"
	Timings         Param = "timings"
	Failure         Param = "failure"
	Copied          Param = "copied"
	SourceRows      Param = "source_rows"
	WindowFrom      Param = "window_from"
	WindowTo        Param = "window_to"
	WatermarkBefore Param = "watermark_before"
	WatermarkAfter  Param = "watermark_after"
	WatermarkColumn Param = "watermark_column"
	ResumeFrom      Param = "resume_from"
	HeldWatermark   Param = "held_watermark"
	HeldBy          Param = "held_by"
	Definition      Param = "definition"
	ControlNext     Param = "control_next"
)

// KeyParam is the value of the key's n-th column.
func KeyParam(n int) Param { return Param(fmt.Sprint("key_", n)) }

// CellParam is the n-th cell of a batch of rows that are sent as parameters.
func CellParam(n int) Param { return Param(fmt.Sprint("cell_", n)) }

// paramMark encloses a Param in generated SQL. No database takes it in a statement, so it cannot
// be confused with anything in a user's SQL.
const paramMark = "\x00"

// SQL is the parameter's place in a statement.
func (p Param) SQL() string { return paramMark + string(p) + paramMark }

// Value is what a Param is bound to.
type Value struct {
	cell any
	// script is SQL that stands in for a value that only a run can know.
	script string
}

// Null is the value NULL.
var Null = Value{}

// Script is a value that only a run can know. A script has this SQL in its place.
func Script(sql string) Value { return Value{script: sql} }

// Text is a text value.
func Text(text string) Value { return Value{cell: text} }

// Moment is a date or time, for a parameter that is only read through Source.Bound.
func Moment(text string) Value { return Value{cell: db.Moment(text)} }

// Optional is a text value, or NULL for empty text.
func Optional(text string) Value {
	if text == "" {
		return Null
	}
	return Text(text)
}

// Number is a whole number.
func Number(n int64) Value { return Value{cell: n} }

// Switch is 1 or 0.
func Switch(on bool) Value {
	if on {
		return Number(1)
	}
	return Number(0)
}

// Cell is a cell that was read from a database.
func Cell(cell any) Value {
	switch cell.(type) {
	case nil, int64:
		return Value{cell: cell}
	case bool:
		return Switch(cell == true)
	default:
		return Text(db.Text(cell))
	}
}

// Bindings give parameters their values. To use one that is left out is an error.
type Bindings map[Param]Value

// With returns a copy of b with more values.
func (b Bindings) With(more Bindings) Bindings {
	all := make(Bindings, len(b)+len(more))
	maps.Copy(all, b)
	maps.Copy(all, more)
	return all
}

// Within gives the bindings with the log's prose escaped beyond a last character, so that a database
// with a narrow encoding can still log a run. Zero escapes nothing.
func (b Bindings) Within(last rune) Bindings {
	if last == 0 {
		return b
	}
	escaped := b.With(nil)
	for _, p := range []Param{Actor, Reason, Warnings, Failure} {
		if text, ok := b[p].cell.(string); ok {
			var out strings.Builder
			for _, r := range text {
				if r > last {
					fmt.Fprintf(&out, "<%U>", r)
				} else {
					out.WriteRune(r)
				}
			}
			escaped[p] = Text(out.String())
		}
	}
	return escaped
}

// Statement renders SQL as it is sent. It fails if the SQL has a parameter that b lacks.
func (b Bindings) Statement(d Syntax, sql string) (db.Statement, error) {
	text, params := Placeholders(d, sql)
	statement := db.Statement{SQL: text}
	for _, p := range params {
		value, bound := b[p]
		if !bound {
			return db.Statement{}, unbound(p)
		}
		statement.Args = append(statement.Args, db.Arg{Name: string(p), Value: value.cell})
	}
	return statement, nil
}

// Show renders SQL with the values written in. It fails if the SQL has a parameter that b lacks.
func (b Bindings) Show(d Syntax, sql string) (text string, err error) {
	text = render(sql, func(p Param) string {
		value, bound := b[p]
		if !bound {
			err = unbound(p)
		}
		return value.Literal(d)
	})
	return text, err
}

func unbound(p Param) error {
	return fmt.Errorf("internal error: the parameter %s has no value", p)
}

// Placeholders renders SQL with the dialect's placeholders, and lists the parameter of each.
func Placeholders(d Syntax, sql string) (text string, params []Param) {
	text = render(sql, func(p Param) string {
		params = append(params, p)
		return d.Placeholder(string(p), len(params))
	})
	return text, params
}

// Plain renders SQL that has no parameters, such as a user's own.
func Plain(sql string) string { return strings.ReplaceAll(sql, userNewline, "\n") }

// Filled writes the values into a statement that a driver wrote itself.
func Filled(d Syntax, statement db.Statement) string {
	placeholders := make([][2]string, len(statement.Args))
	for i, arg := range statement.Args {
		placeholders[i] = [2]string{d.Placeholder(arg.Name, i+1), Cell(arg.Value).Literal(d)}
	}
	// The longest comes first, so that $1 does not match the start of $10.
	slices.SortFunc(placeholders, func(a, b [2]string) int { return len(b[0]) - len(a[0]) })
	var pairs []string
	for _, pair := range placeholders {
		pairs = append(pairs, pair[:]...)
	}
	return strings.NewReplacer(pairs...).Replace(statement.SQL)
}

// Literal spells the value in SQL.
func (v Value) Literal(d Syntax) string {
	if v.script != "" {
		return Plain(v.script)
	}
	switch cell := v.cell.(type) {
	case nil:
		return "NULL"
	case int64:
		return strconv.FormatInt(cell, 10)
	default:
		return Plain(d.Literal(db.Text(cell)))
	}
}

func render(sql string, spell func(Param) string) string {
	var out strings.Builder
	for i, part := range strings.Split(sql, paramMark) {
		if i%2 == 1 {
			out.WriteString(spell(Param(part)))
		} else {
			out.WriteString(Plain(part))
		}
	}
	return out.String()
}
