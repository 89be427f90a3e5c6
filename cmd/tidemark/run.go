package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
)

type runReport struct {
	entry
	runFields
	Rehearsal bool     `json:"rehearsal,omitempty"`
	BadRows   []badRow `json:"bad_rows,omitzero"`

	badRows []engine.BadRow
}

type runOptions struct {
	quiet    bool
	parallel int
	timeout  time.Duration
}

func (a *app) runCommand() *cobra.Command {
	options := runOptions{parallel: 1}
	var load engine.LoadOptions
	cmd := a.selecting(&cobra.Command{
		Use:   "run TABLE... | --all",
		Short: "Load what changed since the watermark, or backfill a range",
		Long: `Load what changed since the watermark. It never asks. Parents go first, and one table's failure stops only
those that depend on it. A table without a watermark is compared whole.
With --from or --to it backfills that range, both ends included, and leaves the watermark alone. A backfill of
several tables asks first if there is a terminal.
With --rehearse it sends the real steps, lists the bad rows, and rolls everything back. That takes the real locks
meanwhile. It exits with 1 if a run would fail.`,
		Example: `  tidemark run vendas
  tidemark run --all --parallel 4 --timeout 30m
  tidemark run --failed --rehearse
  tidemark run tag:sales --from 2026-03 --to 2026-03 --reason "prices corrected"`,
		RunE: a.onChosen(func(ctx context.Context, args []string) error {
			if load.BadRows != 0 && !load.Rehearse {
				return misuse("--limit is for the bad rows of a rehearsal", "Add --rehearse, or leave it out.")
			}
			if options.quiet {
				a.log = display.NewLog(display.Stream{Writer: io.Discard})
			}
			return a.onProject(ctx, args, func(p *project) error { return a.load(ctx, p, load, options) })
		}),
	})
	loadFlags(cmd, &load)
	countFlag(cmd, &options.parallel, "parallel", 1, "load up to `N` tables at once, where the database allows it")
	durationFlag(cmd, &options.timeout, "timeout", "fail whatever is not done after `DURATION`, such as 30m")
	reasonFlag(cmd, &load.Reason)
	cmd.Flags().BoolVar(&load.Rehearse, "rehearse", false, "keep nothing, and list the bad rows; it takes the real locks")
	countFlag(cmd, &load.BadRows, "limit", 1, "list at most `N` bad rows in a rehearsal (default 100)")
	cmd.Flags().BoolVarP(&options.quiet, "quiet", "q", false, "print only warnings and errors")
	return cmd
}

func loadFlags(cmd *cobra.Command, options *engine.LoadOptions) {
	cmd.Flags().StringVar(&options.From, "from", "", "backfill from `VALUE`: an ISO month, date or time, an ID, -3d from the watermark, or now-3d")
	cmd.Flags().StringVar(&options.To, "to", "", "backfill up to `VALUE`; a date includes its whole day, and 2026-03 its month")
	massDeleteFlag(cmd, &options.AllowMassDelete)
}

func massDeleteFlag(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-mass-delete", false, "allow removing more than 100 rows and a quarter of the target, or following a source that is empty")
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "keep `TEXT` in the history")
}

func (a *app) load(ctx context.Context, p *project, load engine.LoadOptions, options runOptions) error {
	if len(p.tables) > 1 && (load.From != "" || load.To != "") && !load.Rehearse && a.canAsk() {
		if err := a.confirm(ctx, p, p.PlanAll(ctx, p.tables, engine.Request{Kind: engine.KindBackfill, Load: load})); err != nil {
			return err
		}
	}
	if load.Rehearse && !options.quiet && !a.json {
		fmt.Fprintln(a.stderr, "Rehearsing. Nothing is kept, but the real locks are held until it has rolled back.")
	}
	jobs := mapped(p.tables, func(table string) engine.Job { return engine.Job{Table: table, Options: load} })
	results := a.runAll(ctx, p, jobs, options, func(r *runReport) { a.logResult(r, options.quiet) })
	for _, result := range results {
		a.report.Tables = append(a.report.Tables, result)
	}
	a.conclude(results, options.quiet)
	return nil
}

// runAll shows the progress of some jobs, and calls ended as each one ends.
func (a *app) runAll(ctx context.Context, p *project, jobs []engine.Job, options runOptions, ended func(*runReport)) []*runReport {
	if options.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.timeout)
		defer cancel()
	}

	results := make([]*runReport, len(jobs))
	p.RunAll(ctx, jobs, options.parallel, func(event engine.JobEvent) {
		switch table := jobs[event.Job].Table; event.Phase {
		case engine.JobStarted:
			a.log.Start(table)
		case engine.JobProgressed:
			a.log.Progress(table, event.Progress)
		case engine.JobEnded:
			a.log.End(table)
			if event.Err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				event.Run.Status, event.Err = engine.Failed, timedOut(event.Err, options.timeout)
			}
			results[event.Job] = newRunReport(table, event.Run, event.Err)
			ended(results[event.Job])
		}
	})
	return results
}

// conclude counts the outcomes of a set, once its tables are in the report.
func (a *app) conclude(results []*runReport, quiet bool) {
	if slices.ContainsFunc(results, func(r *runReport) bool { return r.ID != 0 }) {
		a.report.wrote()
	}
	var counts []string
	for _, outcome := range []engine.Outcome{engine.OK, engine.Failed, engine.Busy, engine.Cancelled, engine.Skipped} {
		if n := trues(mapped(results, func(r *runReport) bool { return r.Status == outcome })...); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	if len(results) > 1 && !quiet {
		a.say("%s: %s", human.Plural(len(results), "table"), strings.Join(counts, ", "))
	}
}

func timedOut(cause error, timeout time.Duration) error {
	err := &engine.Error{
		Message: "not done within the --timeout of " + display.Duration(timeout),
		Hint:    "What was committed is kept, and the next load goes on from there.",
	}
	if e, ok := errors.AsType[*engine.Error](cause); ok {
		err.Step, err.SQL = e.Step, e.SQL
	}
	return err
}

func newRunReport(table string, run engine.Run, err error) *runReport {
	result := &runReport{entry: newEntry(table, run.Warnings), runFields: newRunFields(run), Rehearsal: run.Rehearsal, badRows: run.BadRows}
	if run.Rehearsal || run.BadRows != nil {
		result.BadRows = mapped(run.BadRows, newBadRow)
	}
	result.Error = newFailure(err)
	// A stale plan has the exit code of a busy table, and the status must agree with that.
	if result.Error.exitCode() == exitBusy {
		result.Status = engine.Busy
	}
	return result
}

// logResult writes to standard error under --json too, where a scheduler's log keeps it.
func (a *app) logResult(r *runReport, quiet bool) {
	if !a.json {
		for _, message := range r.messages() {
			a.log.Print(a.stderr, message)
		}
	}
	if quiet {
		return
	}
	to := a.stdout
	if a.json {
		to = a.stderr
	}
	if !r.Rehearsal {
		a.log.Print(to, human.Escape(r.Table+": "+r.summary()))
		return
	}
	var text strings.Builder
	text.WriteString(human.Escape(r.Table+": rehearsal "+r.summary()) + "\n")
	if len(r.badRows) > 0 && !a.json {
		text.WriteString("\n")
		printBadRows(&text, r.badRows)
	}
	a.log.Print(to, strings.TrimSuffix(text.String(), "\n"))
}

func (r *runFields) summary() string {
	if r.ID == 0 && r.Status != engine.OK || r.Status == engine.Skipped {
		return string(r.Status)
	}
	text := fmt.Sprintf("%s in %s: %s read, %s inserted, %s updated, %s deleted", r.Status, display.Duration(r.duration),
		display.Number(r.Read), display.Number(r.Inserted), display.Number(r.Updated), display.Number(r.Deleted))
	if r.Rejected > 0 {
		text += ", " + display.Number(r.Rejected) + " set aside"
	}
	if r.Kind == engine.KindBackfill {
		text += fmt.Sprintf("; backfill from %s to %s", cmp.Or(r.From, "the beginning"), cmp.Or(r.To, "the end"))
	}
	if r.noWatermark {
		return text
	}
	return text + "; watermark " + move(r.Before, r.After)
}

func move(before, after engine.Watermark) string {
	if before == after {
		return "stays at " + mark(before)
	}
	return mark(before) + " → " + mark(after)
}
