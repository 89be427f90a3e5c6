package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// This file holds what a comparison does so that a bad row can be told from the others, and stops none of them.

const (
	// FaultColumn says why a staged row is bad, and is NULL for the others. A bad row is labelled unchanged, so nothing writes it.
	FaultColumn = "tidemark_fault"
	// RowColumn numbers the staged rows in the order of their keys.
	RowColumn = "tidemark_row"
	// brokenColumn numbers the first of the user's checks that a row fails.
	brokenColumn = "tidemark_broken"
)

// MarkColumns follow the Columns in a staging where bad rows are marked.
func MarkColumns(d sqlgen.Dialect) []mapping.Field {
	return []mapping.Field{{Name: FaultColumn, Type: sqlgen.Varchar(d, 0)}, {Name: RowColumn, Type: sqlgen.BigInt(d)}}
}

// Marked is ToStage with the MarkColumns.
func (c Comparison) Marked() string {
	fault := sqlgen.NullOf(sqlgen.Varchar(c.Target, 0))
	var cases []string
	for _, check := range Checks(c) {
		if reason := check.detail; check.Code.BlamesRows() {
			if reason == "" {
				reason = c.Target.Literal(check.fault)
			}
			cases = append(cases, "\n  WHEN "+check.condition+" THEN "+reason)
		}
	}
	if cases != nil {
		fault = "CASE" + strings.Join(cases, "") + "\nEND"
	}
	judged := sqlgen.Select([]string{"s.*", fault + " AS " + FaultColumn}, sqlgen.Nest(c.ToStage())+" AS s")
	columns := sqlgen.Each(c.Columns(), c.Staged)
	columns[len(columns)-1] = "CASE WHEN s." + FaultColumn + " IS NULL THEN s." + sqlgen.ActionColumn + " ELSE '" + sqlgen.Unchanged + "' END"
	return sqlgen.Select(append(columns, "s."+FaultColumn, c.RowNumber()), sqlgen.Nest(judged)+" AS s")
}

// RowNumber numbers the rows s in the order of their keys.
func (c Comparison) RowNumber() string {
	return "ROW_NUMBER() OVER (ORDER BY " + strings.Join(c.order(), ", ") + ")"
}

// brokenCheck gives the user's checks the values as the target would hold them, under the columns' own names.
func (c Comparison) brokenCheck() string {
	if len(c.Config.Checks) == 0 {
		return ""
	}
	var cases string
	for i, check := range c.Config.Checks {
		cases += fmt.Sprint(" WHEN NOT ", sqlgen.User(sqlgen.WithoutSemicolons(check)), " THEN ", i+1)
	}
	text := strings.ToLower(strings.Join(c.Config.Checks, " "))
	named := c.FieldsThat(func(f mapping.Field) bool {
		return f.Key || strings.Contains(text, strings.ToLower(f.Name)) || strings.Contains(text, strings.ToLower(c.Quoted(f)))
	})
	values := sqlgen.Each(named, func(f mapping.Field) string {
		value := c.Converted(f)
		// SQLite keeps an exact decimal as text, in which 9 is greater than 10.
		if f.Origin.Kind == schema.Decimal && f.Target.Type.Family == schema.SQLite {
			value = sqlgen.Cast(value, "NUMERIC")
		}
		return value + " AS " + c.Quoted(f)
	})
	if len(values) == 0 {
		values = []string{"1 AS n"}
	}
	return sqlgen.Nest(sqlgen.SelectOne("CASE"+cases+" END", sqlgen.Subquery(sqlgen.Select(values, ""))+" AS c")) + " AS " + brokenColumn
}

// convertibleIf holds where the server can read a field's value as the target's type. It is empty where that need not be asked.
func (c Comparison) convertibleIf(f mapping.Field) (condition, prepare string) {
	casts, ok := c.Target.(sqlgen.StrictCasts)
	if !ok || !c.SetsAside || c.strict || !f.Lossy || f.Key || c.Config.Replaces() {
		return "", ""
	}
	return casts.Convertible(c.Staged(f), f.Type, f.Target.Type)
}

// Preparations are the statements that a session needs before it can run the comparison.
func (c Comparison) Preparations() (statements []string) {
	for _, f := range c.Fields {
		if _, prepare := c.convertibleIf(f); prepare != "" && !slices.Contains(statements, prepare) {
			statements = append(statements, prepare)
		}
	}
	return statements
}

func (c Comparison) mayBeUnfit() bool { return c.LandsUnfit() || c.Preparations() != nil }

// convertible is From with NULL in place of each value that the server would refuse to convert.
func (c Comparison) convertible() string {
	if c.Preparations() == nil {
		return c.From
	}
	var kept, columns []string
	unfit := "CASE"
	for _, f := range c.Extract.Columns(c.Mapping) {
		switch condition, _ := c.convertibleIf(f); {
		case f.Name == mapping.UnfitColumn:
			unfit += "\n  WHEN " + c.Staged(f) + " IS NOT NULL THEN " + c.Staged(f)
			continue
		case condition == "" || f.Name == WatermarkColumn:
			columns = append(columns, c.Staged(f))
		default:
			columns = append(columns, "CASE WHEN s."+mapping.UnfitColumn+" IS NULL OR "+condition+" THEN "+c.Staged(f)+" END AS "+c.Quoted(f))
			shown := "SUBSTRING(" + c.Target.AsText(c.Staged(f), f.Type) + ", 1, 60)"
			unfit += "\n  WHEN NOT " + condition + " THEN " + c.Target.Concat(c.Target.Literal(doesNotFit(f)+`: "`), shown, c.Target.Literal(`"`))
		}
		kept = append(kept, c.Staged(f))
	}
	// The limit keeps the server from asking again wherever a column is used.
	judged := c.Target.Page(sqlgen.Select(append(kept, unfit+"\nEND AS "+mapping.UnfitColumn), c.From+" AS s"), 0, math.MaxInt)
	return sqlgen.Nest(sqlgen.Select(append(columns, "s."+mapping.UnfitColumn), sqlgen.Nest(judged)+" AS s"))
}
