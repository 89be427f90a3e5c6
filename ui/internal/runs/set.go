package runs

import (
	"fmt"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// set confirms the load of several tables of one profile.
type set struct {
	queue   *Queue
	conn    *workspace.Connection
	tables  []*workspace.Table
	options engine.LoadOptions
	atOnce  int
	limit   timeLimit
	reader  widget.Reader
	buttons dialog.Buttons
}

// ReviewSet asks whether to load tables of the selected profile. It leaves out those that are running.
func (q *Queue) ReviewSet(tables []*workspace.Table) {
	s := &set{queue: q, conn: q.workspace.Connection}
	for _, t := range tables {
		if t.Activity == "" {
			s.tables = append(s.tables, t)
		}
	}
	if s.tables == nil {
		q.workspace.Refuse("Those tables are running already")
		return
	}
	s.atOnce = s.allowed(usualAtOnce)
	q.workspace.Open(s)
}

func (s *set) allowed(wanted int) int { return s.conn.Engine.Parallelism(min(wanted, len(s.tables))) }

func (s *set) massDelete() option {
	return option{keys.MassDelete, "allow a mass delete", &s.options.AllowMassDelete}
}

func (s *set) Commands() []keys.Command {
	commands := append(s.buttons.Commands(s.agree, s.queue.workspace.Closer(s), ""), s.reader.Commands()...)
	return append(commands,
		askReason(s.queue.workspace, &s.options.Reason, s.reader.Stale),
		s.limit.command(s.queue.workspace, s.reader.Stale),
		keys.MassDelete.Do(func() { s.options.AllowMassDelete = !s.options.AllowMassDelete }),
		keys.MoreAtOnce.Do(func() { s.atOnce++ }).Unless(
			keys.If(s.atOnce == len(s.tables), "That is every table at once"),
			keys.If(s.allowed(s.atOnce+1) == s.atOnce, s.conn.Driver.Title()+" takes no more loads at once")),
		keys.FewerAtOnce.Do(func() { s.atOnce-- }).Unless(keys.If(s.atOnce == 1, "That is one table at a time")),
	)
}

func (s *set) action() string {
	return "Load " + human.Plural(len(s.tables), "table") + " on " + s.conn.Name
}

func (s *set) agree() {
	start := func() {
		s.queue.workspace.Close(s)
		jobs := make([]*job, len(s.tables))
		for i, t := range s.tables {
			jobs[i] = &job{Job: engine.Job{Table: t.Name, Options: s.options}, table: t, kind: engine.KindLoad}
		}
		s.queue.add(s.atOnce, s.limit.deadline(), jobs...)
	}
	if s.conn.Production && s.options.AllowMassDelete {
		dialog.Challenge(s.queue.workspace, s.action()+", however many rows that deletes.", s.conn.Name, start)
		return
	}
	start()
}

func (s *set) View(width, height int) widget.Panel {
	width = min(width, dialog.Narrow)
	question := []string{
		theme.Dim.Paint(text.Repeat("─", width)),
		s.massDelete().view() + "   " + theme.Accent.Paint("+ -") + theme.Dim.Paint(fmt.Sprintf(" %d at a time", s.atOnce)),
		s.buttons.View(s.action()+"?", width),
	}
	lines := s.reader.View(width, height-len(question), func(doc *widget.Doc) {
		doc.Text(theme.Dim, "Each table is planned when its turn comes. One failure does not stop the others.")
		doc.Field("reason", s.options.Reason)
		s.limit.write(doc)
		doc.Gap()
		for _, t := range s.tables {
			pending := theme.Dim.Paint("not counted")
			if n := t.Status.Value.Pending; n != nil {
				pending = text.Count(*n) + " pending"
			}
			doc.Line(text.Spread(theme.Plain.Paint(t.Name), "  "+pending, width))
			if err := t.Status.Err; err != nil {
				doc.Item(theme.Bad.Bold().Paint("  ✗ "), theme.Bad, err.Error())
			}
			for _, warning := range t.Status.Value.WarningAdvice {
				doc.Item(theme.Warn.Bold().Paint("  ! "), theme.Warn, keys.Say(warning))
			}
		}
	})
	return widget.Panel{
		Title: s.action(), Aside: productionNote(s.conn), Foot: s.reader.Position(),
		Lines: append(lines, question...), Width: width, Danger: s.options.AllowMassDelete,
	}
}
