package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// Kind is the purpose of a plan.
type Kind string

// The kinds of plan.
const (
	Load     Kind = "load"
	Backfill Kind = "backfill"
	Reset    Kind = "reset"
	Repair   Kind = "repair"
)

// Plan is a program, with the values of its parameters and a summary of what it will do.
type Plan struct {
	Summary
	Program Program
	Values  Values
	// Steps show a run that succeeds, and OnFailure what it sends if a step fails.
	Steps, OnFailure []Shown

	dialect sqlgen.Dialect
}

// Values bind a program's parameters.
type Values struct {
	// Run holds for the whole run.
	Run sqlgen.Bindings
	// Ranges adds the values of each commit, so that every range sends the same text. Whole stands
	// in for them when the plan is shown, with all the ranges as one.
	Ranges []sqlgen.Bindings
	Whole  sqlgen.Bindings
}

// Summary is what a plan will do. Its watermarks and bounds are exact texts.
type Summary struct {
	Kind  Kind
	Table string
	// Source names the source's database, if that is not the target's.
	Source        string
	Before, After string
	From, To      string
	Rows          int64
	// Reread and Skipped count, for a reset, the source rows that it brings back or passes over.
	Reread, Skipped int64
	Hazards         problem.Hazards
}

// Shown is a step with its values written in.
type Shown struct {
	Title, SQL string
	PerRange   bool
}

// New makes a plan. It fails if a parameter has no value, and so before anything is sent.
func New(summary Summary, d sqlgen.Dialect, program Program, v Values) (*Plan, error) {
	p := &Plan{Summary: summary, Program: program, Values: v, dialect: d}
	values := v.Run.With(v.Whole).With(program.Defaults)
	var err error
	show := func(perRange bool, steps ...Step) (shown []Shown) {
		for _, step := range steps {
			sql, unbound := p.SQL(step, values)
			shown, err = append(shown, Shown{Title: step.Title, SQL: sql, PerRange: perRange}), cmp.Or(err, unbound)
		}
		return shown
	}
	p.Steps = slices.Concat(show(false, program.Once...), show(len(v.Ranges) > 1, program.EachRange...), show(false, program.Cleanup...))
	values[sqlgen.Status], values[sqlgen.Failure] = sqlgen.Text("failed"), sqlgen.Text("the error's message")
	p.OnFailure = show(false, program.Rollback, program.LogFailure)
	return p, err
}

// SQL is a step with these values written in.
func (p *Plan) SQL(step Step, values sqlgen.Bindings) (string, error) {
	if step.Copy == nil {
		return values.Show(p.dialect, sqlgen.Terminated(step.Statements))
	}
	query, err := values.Show(step.Copy.Source, step.Copy.Query)
	return sqlgen.Comment(fmt.Sprintf("Tidemark runs this on the source %s, and bulk-copies the rows into %s:\n%s;", p.Source, step.Copy.Into.Table, query)), err
}

// Script is the plan as a commented script for the database's own client. product names that database.
func (p *Plan) Script(product string) string {
	traits := p.dialect.Traits()
	parts := []string{sqlgen.Comment(strings.Join(p.header(product), "\n")), traits.ScriptHeader}
	if slices.ContainsFunc(p.Program.Steps(), func(s Step) bool { return s.Copy != nil }) {
		// Without its rows the script would move the watermark past them.
		stop := sqlgen.StopIf(p.dialect, "script", sqlgen.Stale, "this script is for reading only; run the load with tidemark", "1 = 1")
		parts = append(parts, sqlgen.Comment("The rows come from another database, which only Tidemark can copy. So this script stops here.")+"\n"+stop+";")
	}
	for i, step := range p.Steps {
		parts = append(parts, sqlgen.Comment(fmt.Sprintf("%d. %s%s", i+1, step.Title, sqlgen.If(step.PerRange, " *")))+"\n"+step.SQL)
	}
	recovery := sqlgen.Each(p.OnFailure, func(s Shown) string { return s.SQL })
	parts = append(parts, traits.ScriptFooter, sqlgen.Comment("If a step fails, a run sends:\n"+strings.Join(recovery, "\n")))
	return strings.Join(sqlgen.NonEmpty(parts), "\n\n") + "\n"
}

func (p *Plan) header(product string) []string {
	lines := []string{fmt.Sprintf("Tidemark: %s of %s, for %s", p.Kind, p.Table, product)}
	if p.Kind == Load || p.Kind == Reset {
		lines = append(lines, fmt.Sprintf("Watermark: %s -> %s", watermark.Describe(p.Before), watermark.Describe(p.After)))
	}
	if p.Kind == Load || p.Kind == Backfill {
		lines = append(lines, fmt.Sprintf("Reads %s, from %s%s", problem.Count(p.Rows, "row", "rows"), watermark.Describe(p.From), sqlgen.If(p.To != "", " to "+p.To)))
	}
	if len(p.Values.Ranges) > 1 {
		lines = append(lines, fmt.Sprintf("A run repeats the steps marked * for each of %d ranges. This script does them once, for all the rows.", len(p.Values.Ranges)))
	}
	for _, h := range p.Hazards {
		lines = append(lines, "! "+h.Message.String())
	}
	return lines
}
