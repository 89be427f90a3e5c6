package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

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
	Runs     []pastChange  `json:"runs"`
}

type pastChange struct {
	ID      int64         `json:"id"`
	Kind    engine.Kind   `json:"kind"`
	Started time.Time     `json:"started"`
	Actor   string        `json:"actor"`
	Change  engine.Change `json:"change"`
	Old     cells         `json:"old"`
	New     cells         `json:"new"`
	Changed []string      `json:"changed"`
}

func newPastChange(headings []engine.Heading, c engine.PastChange) pastChange {
	return pastChange{c.Run.ID, c.Run.Kind, c.Run.Started.UTC(), c.Run.Actor, c.Change, newCells(headings, c.Old), newCells(headings, c.New), changedColumns(headings, c.Changed)}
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
		Long: `Show a row in the source and in the target, and say why they differ. With a journal, also show which
run changed which of its values. Nothing is written.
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
				a.printTimeline(answer)
				return &whyReport{
					entry: newEntry(table, nil), Reason: answer.Reason, Detail: answer.Detail, Hint: answer.Hint,
					Columns: mapped(answer.Headings, newColumn), Changed: changedColumns(answer.Headings, answer.Changed),
					Source: newCells(answer.Headings, answer.Source), Target: newCells(answer.Headings, answer.Target),
					Versions: mapped(answer.Versions, func(v engine.Version) rowVersion { return newVersion(answer.Headings, v) }),
					Runs:     mapped(answer.Timeline, func(c engine.PastChange) pastChange { return newPastChange(answer.Headings, c) }),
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

// printTimeline has a line for each value that a run changed.
func (a *app) printTimeline(answer engine.Answer) {
	var rows [][]string
	for _, c := range answer.Timeline {
		run := []string{strconv.FormatInt(c.Run.ID, 10), localTime(c.Run.Started), string(c.Run.Kind), string(c.Change)}
		if !slices.Contains(c.Changed, true) {
			rows = append(rows, append(run, "", "", ""))
		}
		for i, changed := range c.Changed {
			if changed {
				rows, run = append(rows, append(run, answer.Headings[i].Name, cellText(c.Old[i]), cellText(c.New[i]))), make([]string, len(run))
			}
		}
	}
	if rows != nil {
		a.say("")
		display.Table(a.out(), append(display.Right("RUN"), display.Left("STARTED", "KIND", "CHANGE", "COLUMN", "FROM", "TO")...), rows)
	}
}
