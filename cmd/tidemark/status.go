package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
)

type statusReport struct {
	entry
	Watermark      engine.Watermark `json:"watermark"`
	Lag            *float64         `json:"lag_seconds"`
	Pending        *int64           `json:"pending"`
	LastRun        *pastRun         `json:"last_run"`
	Mode           engine.Mode      `json:"mode"`
	DeletesChecked *time.Time       `json:"deletes_checked"`
	DeletesDue     bool             `json:"deletes_due"`
}

func (a *app) statusCommand() *cobra.Command {
	var options engine.StatusOptions
	var maxLag time.Duration
	cmd := &cobra.Command{
		Use:   "status [TABLE...]",
		Short: "Show each table's watermark, lag, pending rows and last run",
		Long: `Show each table's watermark, lag, pending rows and last run. Nothing is written.

With --max-lag, a table is late if its watermark is older than that or as far in the future, or if it has
never been loaded. Without a date as its watermark, the time since the last successful load counts.
What takes comparing a whole table or all its keys is counted only for tables that are named, or with --compare.`,
		Example: `  tidemark status
  tidemark status vendas --max-lag 2h --light`,
		Args:              arguments(0, unlimited),
		ValidArgsFunction: a.completeTables,
		RunE: a.action(func(ctx context.Context, args []string) error {
			var rows [][]string
			options.Compare = options.Compare || len(args) > 0 && !options.Light
			err := a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) {
				status, err := p.Status(ctx, table, options)
				if err != nil {
					return nil, err
				}
				rows = append(rows, statusRow(table, status))
				result := newStatusReport(table, status)
				if maxLag > 0 {
					result.Error = newFailure(checkLag(ctx, p, table, status, maxLag))
				}
				return result, nil
			})
			if len(rows) > 0 {
				columns := slices.Concat(display.Left("TABLE", "WATERMARK"), display.Right("LAG", "PENDING"), display.Left("LAST RUN", "DELETES CHECKED"))
				if last := len(columns) - 1; !slices.ContainsFunc(rows, func(row []string) bool { return row[last] != "-" }) {
					columns, rows = columns[:last], mapped(rows, func(row []string) []string { return row[:last] })
				}
				display.Table(a.out(), columns, rows)
			}
			return err
		}),
	}
	durationFlag(cmd, &maxLag, "max-lag", "exit with 1 if a table is further behind than `DURATION`, such as 2h or 1d")
	cmd.Flags().BoolVar(&options.Light, "light", false, "count pending rows only where that is cheap")
	cmd.Flags().BoolVar(&options.Compare, "compare", false, "also count the rows that only comparing a whole table can find")
	cmd.MarkFlagsMutuallyExclusive("light", "compare")
	return cmd
}

func newStatusReport(table string, status engine.Status) *statusReport {
	result := &statusReport{entry: newEntry(table, status.Warnings), Watermark: status.Watermark, Pending: status.Pending, Mode: status.Mode, DeletesDue: status.DeletesDue}
	if !status.DeletesChecked.IsZero() {
		result.DeletesChecked = new(status.DeletesChecked.UTC())
	}
	if status.Lag != nil {
		result.Lag = new(seconds(*status.Lag))
	}
	if status.LastRun != nil {
		result.LastRun = new(newPastRun(*status.LastRun))
	}
	return result
}

func statusRow(table string, status engine.Status) []string {
	lag, pending, last := "-", "?", "never"
	if status.Lag != nil {
		lag = display.Duration(status.Lag.Round(time.Second))
	}
	if status.Pending != nil {
		pending = display.Number(*status.Pending)
	}
	if run := status.LastRun; run != nil {
		last = fmt.Sprintf("%s %s, %s", run.Kind, run.Status, localTime(run.Started))
	}
	checked := "-"
	if !status.DeletesChecked.IsZero() {
		checked = localTime(status.DeletesChecked)
	} else if status.DeletesDue {
		checked = "never"
	}
	return []string{table, unlessWhole(status.Mode, mark(status.Watermark)), lag, pending, last, checked}
}

// unlessWhole names the mode in place of a watermark, for a table that has none.
func unlessWhole(mode engine.Mode, watermark string) string {
	if mode != engine.ModeWatermark {
		return "(" + string(mode) + ")"
	}
	return watermark
}

func mark(w engine.Watermark) string { return cmp.Or(string(w), "none") }

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func checkLag(ctx context.Context, p *project, table string, status engine.Status, limit time.Duration) error {
	late := func(what string, age time.Duration) error {
		if age <= limit {
			return nil
		}
		return &engine.Error{
			Message: fmt.Sprintf("%s is %s old, and --max-lag is %s", what, display.Duration(age), display.Duration(limit)),
			Hint:    "Look at `tidemark history " + table + "`, and check that the source still gets rows.",
		}
	}
	if status.Lag != nil && *status.Lag < -limit {
		return &engine.Error{
			Message: fmt.Sprintf("the watermark is in the future, by more than the --max-lag of %s, so loads skip new rows", display.Duration(limit)),
			Hint:    "Move it back with `tidemark reset " + table + "`.",
		}
	}
	if status.Lag != nil {
		return late("the watermark", *status.Lag)
	}
	// The whole history is read only when its newest entry does not settle the question.
	for _, depth := range []int{1, 0} {
		runs, err := p.History(ctx, table, depth)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(runs, func(r engine.Run) bool { return r.Kind == engine.KindLoad && r.Status == engine.OK }); i >= 0 {
			return late("the last successful load", time.Since(runs[i].Started))
		}
	}
	return &engine.Error{Message: "the table has never been loaded", Hint: "Run `tidemark run " + table + "`. If it has run, this login may not be able to see its state."}
}
