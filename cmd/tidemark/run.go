package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
)

type runReport struct {
	entry
	runFields
}

type runOptions struct {
	engine.LoadOptions
	all      bool
	quiet    bool
	parallel int
	timeout  time.Duration
}

func (a *app) runCommand() *cobra.Command {
	options := runOptions{parallel: 1}
	cmd := &cobra.Command{
		Use:   "run TABLE... | --all",
		Short: "Load what changed since the watermark, or backfill a range",
		Long: `Load what changed since the watermark. It never asks, and one table's failure does not stop the others.
A table without a watermark is compared whole.

With --from or --to it backfills that range of one table, both ends included, and leaves the watermark alone.`,
		Example: `  tidemark run vendas
  tidemark run --all --parallel 4 --timeout 30m
  tidemark run vendas --from 2026-03-01 --to 2026-03-07 --reason "prices corrected"`,
		Args:              arguments(0, unlimited),
		ValidArgsFunction: a.completeTables,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if err := options.check(args); err != nil {
				return err
			}
			if options.quiet {
				a.log = display.NewLog(display.Stream{Writer: io.Discard})
			}
			return a.onProject(ctx, args, func(p *project) error {
				a.loadAll(ctx, p, options)
				return nil
			})
		}),
	}
	cmd.Flags().BoolVar(&options.all, "all", false, "load every table of the profile")
	loadFlags(cmd, &options.LoadOptions)
	countFlag(cmd, &options.parallel, "parallel", 1, "load up to `N` tables at once, where the database allows it")
	durationFlag(cmd, &options.timeout, "timeout", "fail whatever is not done after `DURATION`, such as 30m")
	reasonFlag(cmd, &options.Reason)
	cmd.Flags().BoolVarP(&options.quiet, "quiet", "q", false, "print only warnings and errors")
	return cmd
}

func loadFlags(cmd *cobra.Command, options *engine.LoadOptions) {
	cmd.Flags().StringVar(&options.From, "from", "", "backfill from `VALUE`: an ISO date or time, an ID, -3d from the watermark, or now-3d")
	cmd.Flags().StringVar(&options.To, "to", "", "backfill up to `VALUE`; a date includes its whole day")
	massDeleteFlag(cmd, &options.AllowMassDelete)
}

func massDeleteFlag(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-mass-delete", false, "allow removing more than 100 rows and a quarter of the target, or following a source that is empty")
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "keep `TEXT` in the history")
}

func (o runOptions) isBackfill() bool { return o.From != "" || o.To != "" }

func (o runOptions) check(tables []string) error {
	if err := namedOrAll("run", tables, o.all); err != nil {
		return err
	}
	if o.isBackfill() && len(tables) != 1 {
		return misuse("a backfill takes one table", "Name just one, and put a value with spaces in quotes.")
	}
	return nil
}

func (a *app) loadAll(ctx context.Context, p *project, options runOptions) {
	if options.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.timeout)
		defer cancel()
	}
	jobs := mapped(p.tables, func(table string) engine.Job { return engine.Job{Table: table, Options: options.LoadOptions} })
	results := make([]*runReport, len(jobs))
	p.RunAll(ctx, jobs, options.parallel, func(event engine.JobEvent) {
		switch table := p.tables[event.Job]; event.Phase {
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
			a.logResult(results[event.Job], options.quiet)
		}
	})

	wrote := slices.ContainsFunc(results, func(r *runReport) bool { return r.ID != 0 })
	for _, result := range results {
		// Exit code 2 promises that nothing was written.
		if wrote && len(results) > 1 && result.Error.exitCode() == exitUsage {
			result.outcome = exitFailed
		}
		a.report.Tables = append(a.report.Tables, result)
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
	result := &runReport{newEntry(table, run.Warnings), newRunFields(run)}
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
	a.log.Print(to, human.Escape(r.Table+": "+r.summary()))
}

func (r *runFields) summary() string {
	if r.ID == 0 && r.Status != engine.OK {
		return string(r.Status)
	}
	text := fmt.Sprintf("%s in %s: %s read, %s inserted, %s updated, %s deleted", r.Status, display.Duration(r.duration),
		display.Number(r.Read), display.Number(r.Inserted), display.Number(r.Updated), display.Number(r.Deleted))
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
