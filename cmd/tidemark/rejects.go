package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
)

type rejectsReport struct {
	entry
	BadRows []badRow `json:"bad_rows"`
}

type badRow struct {
	Key    cells  `json:"key"`
	Reason string `json:"reason"`
	Run    int64  `json:"run,omitempty"`
}

func newBadRow(row engine.BadRow) badRow {
	key := cells{}
	for i, column := range row.Columns {
		key[column] = row.Key[i]
	}
	return badRow{key, row.Reason, row.Run}
}

func (a *app) rejectsCommand() *cobra.Command {
	return a.selecting(&cobra.Command{
		Use:     "rejects [TABLE...]",
		Short:   "List the bad rows that are set aside",
		Long:    "List the bad rows that `on_bad_row: reject` has set aside, with the reason for each. Every load tries them again.",
		Example: "  tidemark rejects vendas",
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) {
				rows, err := p.Rejects(ctx, table)
				if err != nil {
					return nil, err
				}
				if a.say("%s: %s set aside", table, human.Plural(len(rows), "row")); len(rows) > 0 {
					a.say("")
					printBadRows(a.out(), rows)
				}
				return &rejectsReport{newEntry(table, nil), mapped(rows, newBadRow)}, nil
			})
		}),
	})
}

func printBadRows(w io.Writer, rows []engine.BadRow) {
	display.Table(w, display.Left(strings.Join(rows[0].Columns, ", "), "REASON"), mapped(rows, func(row engine.BadRow) []string {
		return []string{strings.Join(mapped(row.Key, cellText), ", "), row.Reason}
	}))
}
