package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
)

type historyReport struct {
	entry
	Runs []pastRun `json:"runs"`
	More bool      `json:"more"`
}

// runFields describe a run wherever one is reported.
type runFields struct {
	ID             int64            `json:"id"`
	Kind           engine.Kind      `json:"kind"`
	Status         engine.Outcome   `json:"status"`
	Actor          string           `json:"actor"`
	Reason         string           `json:"reason"`
	Started        time.Time        `json:"started,omitzero"`
	Seconds        float64          `json:"seconds"`
	From           engine.Watermark `json:"from"`
	To             engine.Watermark `json:"to"`
	Before         engine.Watermark `json:"watermark_before"`
	After          engine.Watermark `json:"watermark_after"`
	Read           int64            `json:"read"`
	Inserted       int64            `json:"inserted"`
	Updated        int64            `json:"updated"`
	Deleted        int64            `json:"deleted"`
	Unchanged      int64            `json:"unchanged"`
	Timings        []timing         `json:"timings"`
	CheckedDeletes bool             `json:"checked_deletes"`

	duration    time.Duration
	noWatermark bool
}

type timing struct {
	Step    string  `json:"step"`
	Seconds float64 `json:"seconds"`
}

type pastRun struct {
	runFields
	Warnings []string `json:"warnings"`
	Error    *failure `json:"error,omitempty"`
}

func newRunFields(r engine.Run) runFields {
	return runFields{
		ID: r.ID, Kind: r.Kind, Status: r.Status, Actor: r.Actor, Reason: r.Reason,
		Started: r.Started.UTC(), Seconds: seconds(r.Duration), duration: r.Duration, CheckedDeletes: r.CheckedDeletes, noWatermark: r.NoWatermark,
		From: r.From, To: r.To, Before: r.Before, After: r.After,
		Read: r.Read, Inserted: r.Inserted, Updated: r.Updated, Deleted: r.Deleted, Unchanged: r.Unchanged,
		Timings: mapped(r.Timings, func(t engine.Timing) timing { return timing{t.Step, seconds(t.Elapsed)} }),
	}
}

func newPastRun(r engine.Run) pastRun {
	past := pastRun{runFields: newRunFields(r), Warnings: list(r.Warnings)}
	if r.Error != "" {
		past.Error = &failure{Message: r.Error}
	}
	return past
}

func (a *app) historyCommand() *cobra.Command {
	limit := 50
	cmd := &cobra.Command{
		Use:   "history [TABLE...]",
		Short: "List runs and resets, newest first",
		Example: `  tidemark history vendas
  tidemark history --limit 5`,
		Args:              arguments(0, unlimited),
		ValidArgsFunction: a.completeTables,
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) {
				// One run more than the limit shows whether older ones exist.
				runs, err := p.History(ctx, table, limit+min(limit, 1))
				if err != nil {
					return nil, err
				}
				more := limit > 0 && len(runs) > limit
				if more {
					runs = runs[:limit]
				}
				a.printHistory(table, runs, more)
				return &historyReport{newEntry(table, nil), mapped(runs, newPastRun), more}, nil
			})
		}),
	}
	countFlag(cmd, &limit, "limit", 0, "list at most `N` runs of each table; 0 lists all")
	return cmd
}

func (a *app) printHistory(table string, runs []engine.Run, more bool) {
	if len(a.report.Tables) > 0 {
		a.say("")
	}
	if len(runs) == 0 {
		a.say("%s: no runs yet, or none that this login can see", table)
		return
	}
	a.say("%s:", table)
	columns := slices.Concat(display.Right("ID"), display.Left("STARTED", "KIND", "STATUS"),
		display.Right("TOOK", "INSERTED", "UPDATED", "DELETED"), display.Left("WATERMARK", "BY", "NOTE"))
	display.Table(a.out(), columns, mapped(runs, historyRow))
	if more {
		a.say("There are older runs. See --limit.")
	}
}

func historyRow(r engine.Run) []string {
	notes, after := []string{r.Reason, r.Error}, mark(r.After)
	if r.NoWatermark {
		after = "(compared)"
	}
	if r.CheckedDeletes {
		notes = append(notes, "checked deletes")
	}
	switch r.Kind {
	case engine.KindBackfill:
		notes = slices.Insert(notes, 0, string(cmp.Or(r.From, "the beginning")+" to "+cmp.Or(r.To, "the end")))
	case engine.KindReset:
		notes = slices.Insert(notes, 0, "was "+mark(r.Before))
	}
	return []string{
		strconv.FormatInt(r.ID, 10), localTime(r.Started), string(r.Kind), string(r.Status), display.Duration(r.Duration),
		display.Number(r.Inserted), display.Number(r.Updated), display.Number(r.Deleted), after, r.Actor,
		strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; "),
	}
}
