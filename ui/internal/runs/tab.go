package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tidemark/engine"
	"tidemark/ui/internal/history"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// Tab shows a table's latest run from this workbench: live, and then how it ended.
type Tab struct {
	queue  *Queue
	table  *workspace.Table
	reader widget.Reader
}

// Tab returns the tab of a table.
func (q *Queue) Tab(t *workspace.Table) *Tab { return &Tab{queue: q, table: t} }

// Load draws the run afresh; the queue already has all of it.
func (t *Tab) Load() { t.reader.Stale() }

// Stop does nothing, as a run goes on whatever is selected.
func (t *Tab) Stop() {}

// Commands are the tab's keys.
func (t *Tab) Commands() []keys.Command {
	return append(t.reader.Commands(), t.reader.StepCommands()...)
}

// View draws the tab, and describes what is in view.
func (t *Tab) View(width, height int, _ bool) (lines []string, position string) {
	if t.queue.Active() || t.queue.batch != nil {
		t.reader.Stale()
	}
	return t.reader.View(width, height, t.write), t.reader.Position()
}

func (t *Tab) write(doc *widget.Doc) {
	switch j := t.queue.latest[identify(t.table)]; {
	case j == nil:
		doc.Text(theme.Dim, "This table has not run since the workbench opened. l loads it, and History has the earlier runs.")
	case j.state == queued:
		doc.Text(theme.Dim, "Waiting for its turn. x cancels.")
	case j.state == running:
		t.live(doc, j)
	default:
		report(doc, j)
	}
	if batch := t.queue.batch; len(batch) > 1 {
		doc.Heading("Started together")
		for _, j := range batch {
			if j.state == ended {
				doc.Line(t.queue.result(j))
			} else {
				doc.Line("  " + t.queue.name(j) + " " + theme.Dim.Paint(j.table.Activity))
			}
		}
	}
}

func (t *Tab) live(doc *widget.Doc, j *job) {
	e := j.event.Load()
	if e == nil {
		doc.Line(t.queue.workspace.Waiting("Starting"))
		return
	}
	if e.Retry != "" {
		doc.Warnings(e.Retry)
	}
	if e.Total > 0 {
		doc.Line(widget.ProgressBar(e.Rows, e.Total, min(doc.Width, 60)))
		doc.Field("rows", text.Count(e.Rows)+" of "+text.Count(e.Total))
	}
	if e.Range > 0 {
		doc.Field("range", text.Count(e.Range)+" of "+text.Count(e.Ranges))
	}
	doc.Field("elapsed", text.Took(time.Since(j.started)))
	if rate, left, ok := pace(e); ok {
		doc.Field("rate", text.Count(int64(rate))+" rows/s, "+left+" left")
	}
	doc.Gap()
	spinner := theme.Accent.Paint(t.queue.workspace.Spinner() + " ")
	if j.Plan == nil {
		doc.Item(spinner, theme.Strong, fmt.Sprintf("%d/%d %s", e.Step, e.Steps, e.Title))
		return
	}
	for i, step := range j.Plan.Steps {
		title := fmt.Sprintf("%d. %s", i+1, step.Title)
		switch {
		case i+1 < e.Step:
			doc.Success(title)
		case i+1 == e.Step:
			doc.Item(spinner, theme.Strong, title)
		default:
			doc.Item("  ", theme.Dim, title)
		}
	}
}

func report(doc *widget.Doc, j *job) {
	outcome, run := j.run.Status, j.run
	if outcome == engine.Skipped {
		doc.Warnings(whySkipped(run))
		return
	}
	headline := fmt.Sprintf("The %s %s", j.kind, map[engine.Outcome]string{
		engine.OK: "is done.", engine.Failed: "failed. ", engine.Cancelled: "was cancelled. ", engine.Busy: "did not start. ",
	}[outcome])
	switch {
	case j.rehearsal && outcome == engine.OK:
		headline = "The rehearsal passed, and kept nothing. This is what the " + string(j.kind) + " would do."
	case j.rehearsal:
		headline = "The rehearsal did not pass, and kept nothing."
	case outcome != engine.OK:
		headline += kept(j)
	}
	doc.Text(widget.OutcomeStyle(outcome).Bold(), headline)
	doc.Gap()
	if j.err != nil && !errors.Is(j.err, context.Canceled) {
		doc.Failure(j.err, run.BadRows...)
	} else {
		doc.BadRows(run.BadRows)
	}
	if doc.Gap(); run.ID != 0 || outcome == engine.OK {
		run.Error = ""
		history.Describe(doc, run)
	}
}
