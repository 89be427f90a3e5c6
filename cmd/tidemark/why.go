package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
)

type whyReport struct {
	entry
	Reason   engine.Reason `json:"reason"`
	Detail   string        `json:"detail"`
	Hint     string        `json:"hint"`
	Columns  []column      `json:"columns"`
	Source   cells         `json:"source"`
	Target   cells         `json:"target"`
	Changed  []string      `json:"changed"`
	Versions []rowVersion  `json:"versions,omitempty"`
}

type rowVersion struct {
	From    string  `json:"valid_from"`
	To      *string `json:"valid_to"`
	Current bool    `json:"current"`
	Row     cells   `json:"row"`
}

func newVersion(headings []engine.Heading, v engine.Version) rowVersion {
	result := rowVersion{From: v.From, Current: v.Current, Row: newCells(headings, v.Cells)}
	if v.To != "" {
		result.To = &v.To
	}
	return result
}

func (a *app) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "why TABLE KEY...",
		Short: "Say why a row is, or is not, in the target",
		Long: `Show a row in the source and in the target, and say why they differ. Nothing is written.
Give one value for each key column, in order. Put -- before a value that starts with a dash.`,
		Example: `  tidemark why vendas 1042
  tidemark why stock LIS 77`,
		Args:              arguments(2, unlimited),
		ValidArgsFunction: firstOnly(a.completeTables),
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.eachTable(ctx, args[:1], func(p *project, table string) (tableReport, error) {
				answer, err := p.Why(ctx, table, args[1:])
				if err != nil {
					return nil, err
				}
				a.printAnswer(table, answer)
				a.printVersions(answer)
				return &whyReport{
					entry: newEntry(table, nil), Reason: answer.Reason, Detail: answer.Detail, Hint: answer.Hint,
					Columns: mapped(answer.Headings, newColumn), Changed: changedColumns(answer.Headings, answer.Changed),
					Source: newCells(answer.Headings, answer.Source), Target: newCells(answer.Headings, answer.Target),
					Versions: mapped(answer.Versions, func(v engine.Version) rowVersion { return newVersion(answer.Headings, v) }),
				}, nil
			})
		}),
	}
}

func (a *app) printAnswer(table string, answer engine.Answer) {
	a.say("%s: %s", table, answer.Reason)
	for _, line := range []string{answer.Detail, answer.Hint} {
		if line != "" {
			a.say("%s", line)
		}
	}
	if answer.Source == nil && answer.Target == nil {
		return
	}
	value := func(row []engine.Cell, i int) string {
		if row == nil {
			return "(no row)"
		}
		return cellText(row[i])
	}
	rows := make([][]string, len(answer.Headings))
	for i, heading := range answer.Headings {
		rows[i] = []string{"", heading.Name, value(answer.Source, i), value(answer.Target, i)}
		if i < len(answer.Changed) && answer.Changed[i] {
			rows[i][0] = "~"
		}
	}
	a.say("")
	display.Table(a.out(), display.Left("", "COLUMN", "SOURCE", "TARGET"), rows)
}

func (a *app) printVersions(answer engine.Answer) {
	if len(answer.Versions) == 0 {
		return
	}
	columns := display.Left("VALID FROM", "VALID TO")
	for _, heading := range answer.Headings {
		columns = append(columns, display.Column{Title: heading.Name, Right: heading.Numeric})
	}
	a.say("")
	display.Table(a.out(), columns, mapped(answer.Versions, func(v engine.Version) []string {
		return append([]string{v.From, cmp.Or(v.To, "(open)")}, mapped(v.Cells, cellText)...)
	}))
}
