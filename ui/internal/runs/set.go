package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// set confirms one request for several tables of one profile.
type set struct {
	queue   *Queue
	conn    *workspace.Connection
	tables  []*workspace.Table
	request request
	// planned stays empty for a load, which the statuses describe without another query.
	planned task.Job[[]engine.Planned]
	atOnce  int
	limit   timeLimit
	reader  widget.Reader
	buttons dialog.Buttons
}

// ReviewSet says what a request would do to each of some tables, and asks once. It leaves out those that are running.
func (q *Queue) ReviewSet(tables []*workspace.Table, r engine.Request) {
	s := &set{queue: q, conn: q.workspace.Connection, request: request{r}}
	s.tables = slices.DeleteFunc(slices.Clone(tables), func(t *workspace.Table) bool { return t.Activity != "" })
	if len(s.tables) == 0 {
		q.workspace.Refuse("Those tables are running already")
		return
	}
	s.atOnce = s.allowed(usualAtOnce)
	q.workspace.Open(s)
	s.plan()
}

func (s *set) plan() {
	e, names, request := s.conn.Engine, workspace.Names(s.tables), s.request.Request
	if s.reader.Stale(); request.Kind != engine.KindLoad {
		s.planned.Start(s.queue.workspace.Loop, func(ctx context.Context) ([]engine.Planned, error) { return e.PlanAll(ctx, names, request), nil }, s.reader.Stale)
	}
}

func (s *set) Stop() { s.planned.Stop() }

func (s *set) allowed(wanted int) int { return s.conn.Engine.Parallelism(min(wanted, len(s.tables))) }

func (s *set) Commands() []keys.Command {
	ws := s.queue.workspace
	blocked := keys.If(s.planned.Loading(), "The plans are not ready yet")
	return slices.Concat(s.buttons.Commands(s.agree, ws.Closer(s), blocked), s.reader.Commands(), s.request.commands(ws, s.plan), []keys.Command{
		s.limit.command(ws, s.reader.Stale),
		keys.MoreAtOnce.Do(func() { s.atOnce++ }).Unless(
			keys.If(s.atOnce == len(s.tables), "That is every table at once"),
			keys.If(s.allowed(s.atOnce+1) == s.atOnce, s.conn.Driver.Title()+" takes no more loads at once")),
		keys.FewerAtOnce.Do(func() { s.atOnce-- }).Unless(keys.If(s.atOnce == 1, "That is one table at a time")),
	})
}

func (s *set) action() string { return s.request.action(human.Plural(len(s.tables), "table"), s.conn) }

func (s *set) jobs() []*job {
	jobs := make([]*job, len(s.tables))
	for i, t := range s.tables {
		jobs[i] = &job{Job: engine.Job{Table: t.Name, Options: s.request.Load}, table: t, kind: s.request.Kind, rehearsal: s.request.Load.Rehearse}
		if at := slices.IndexFunc(s.planned.Value, func(p engine.Planned) bool { return p.Table == t.Name }); at >= 0 {
			jobs[i].Job = s.planned.Value[at].Job
		}
	}
	return jobs
}

func (s *set) agree() {
	start := func() {
		s.queue.workspace.Close(s)
		s.queue.add(s.atOnce, s.limit.deadline(), s.jobs()...)
	}
	if !s.conn.Production || !s.request.destructive() {
		start()
		return
	}
	question := s.action() + "."
	if s.request.Load.AllowMassDelete || s.request.Repair.AllowMassDelete {
		question = s.action() + ", however many rows that deletes."
	}
	dialog.Challenge(s.queue.workspace, question, s.conn.Name, start)
}

func (s *set) View(width, height int) widget.Panel {
	width = min(width, dialog.Wide-20)
	question := []string{
		theme.Dim.Paint(text.Repeat("─", width)),
		s.request.switches() + theme.Accent.Paint("+ -") + theme.Dim.Paint(fmt.Sprintf(" %d at a time", s.atOnce)),
		s.buttons.View(s.action()+"?", width),
	}
	lines := []string{s.queue.workspace.Waiting("Planning")}
	if !s.planned.Loading() {
		lines = s.reader.View(width, height-len(question), s.write)
	}
	return widget.Panel{
		Title: s.action(), Aside: productionNote(s.conn), Foot: s.reader.Position(),
		Lines: append(lines, question...), Width: width, Danger: s.request.destructive(),
	}
}

func (s *set) write(doc *widget.Doc) {
	doc.Text(theme.Dim, "Parents go first. One failure stops only the tables that depend on it.")
	if s.request.Load.Rehearse {
		doc.Warnings("A rehearsal keeps nothing, so a table does not see its parents' new rows. It takes the real locks until it rolls back.")
	}
	doc.Field("reason", *s.request.reason())
	s.limit.write(doc)
	doc.Gap()
	if s.request.Kind == engine.KindLoad {
		for _, t := range s.tables {
			writeStatus(doc, t, s.request.Load.Rehearse)
		}
	}
	for _, p := range s.planned.Value {
		writePlanned(doc, p)
	}
}

func writeStatus(doc *widget.Doc, t *workspace.Table, rehearsal bool) {
	pending := theme.Dim.Paint("not counted")
	if s := t.Status.Value; s.Pause != nil && !rehearsal {
		pending = theme.Warn.Paint("paused, so skipped")
	} else if s.Pending != nil {
		pending = text.Count(*s.Pending) + " pending"
	}
	doc.Line(text.Spread(theme.Plain.Paint(t.Name), "  "+pending, doc.Width))
	if err := t.Status.Err; err != nil {
		doc.Item(theme.Bad.Bold().Paint("  ✗ "), theme.Bad, err.Error())
	}
	for _, warning := range t.Status.Value.WarningAdvice {
		doc.Item(theme.Warn.Bold().Paint("  ! "), theme.Warn, keys.Say(warning))
	}
}

func writePlanned(doc *widget.Doc, p engine.Planned) {
	line := func(effect string) { doc.Line(text.Spread(theme.Strong.Paint(p.Table), "  "+effect, doc.Width)) }
	switch {
	case errors.Is(p.Err, engine.ErrNotApplicable):
		line("skipped")
		doc.Item("  ", theme.Dim, p.Err.Error())
		return
	case p.Err != nil:
		line(theme.Bad.Paint("cannot be planned"))
		doc.Item(theme.Bad.Bold().Paint("  ✗ "), theme.Bad, p.Err.Error())
		return
	case p.Plan.Kind == engine.KindReset:
		line(human.Plural(p.Plan.Reread, "row") + " to read again, " + text.Count(p.Plan.Skipped) + " to skip")
		doc.Item("  ", theme.Dim, text.Move(p.Plan.Before, p.Plan.After))
	case p.Plan.Kind == engine.KindRepair:
		line(human.Plural(p.Plan.Rows, "row") + " to change")
	default:
		line(human.Plural(p.Plan.Rows, "row") + " to read")
		doc.Item("  ", theme.Dim, text.Window(p.Plan.From, p.Plan.To))
	}
	for _, hazard := range p.Plan.Hazards {
		doc.Item(theme.Warn.Bold().Paint("  ! "), theme.Warn, keys.Say(hazard.MessageAdvice))
	}
}
