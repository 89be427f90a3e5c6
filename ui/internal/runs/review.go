package runs

import (
	"context"
	"slices"
	"strings"

	"tidemark/engine"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/plan"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// Request is something to do to one table. Only the options of its Kind are read.
type Request struct {
	Kind   engine.Kind
	Load   engine.LoadOptions
	Reset  engine.ResetOptions
	Repair engine.RepairOptions
}

// Plan makes the request's plan.
func (r *Request) Plan(ctx context.Context, e *engine.Engine, table string) (*engine.Plan, error) {
	switch r.Kind {
	case engine.KindReset:
		return e.PlanReset(ctx, table, r.Reset)
	case engine.KindRepair:
		return e.PlanRepair(ctx, table, r.Repair)
	}
	return e.PlanLoad(ctx, table, r.Load)
}

func (r *Request) reason() *string {
	switch r.Kind {
	case engine.KindReset:
		return &r.Reset.Reason
	case engine.KindRepair:
		return &r.Repair.Reason
	}
	return &r.Load.Reason
}

func askReason(ws *workspace.Workspace, reason *string, changed func()) keys.Command {
	return keys.GiveReason.Do(func() {
		dialog.Ask(ws, "Reason", "The history keeps it with the run.", *reason, func(typed string) {
			*reason = typed
			changed()
		})
	})
}

// review shows a plan, and runs that very plan if the user agrees.
type review struct {
	queue   *Queue
	table   *workspace.Table
	request Request
	limit   timeLimit
	stale   bool
	sheet   task.Job[plan.Sheet]
	reader  widget.Reader
	buttons dialog.Buttons
}

// Review plans a request and asks whether to run it.
func (q *Queue) Review(t *workspace.Table, r Request) {
	(&review{queue: q, table: t, request: r}).open()
}

func (r *review) open() {
	r.queue.workspace.Open(r)
	r.plan()
}

func (r *review) plan() {
	e, name, request := r.table.Connection.Engine, r.table.Name, r.request
	r.sheet.Start(r.queue.workspace.Loop, func(ctx context.Context) (plan.Sheet, error) {
		return plan.NewSheet(request.Plan(ctx, e, name))
	}, r.reader.Stale)
}

func (r *review) Stop() { r.sheet.Stop() }

// option is a switch of a confirmation.
type option struct {
	key   *keys.Key
	label string
	on    *bool
}

func (r *review) options() []option {
	switch r.request.Kind {
	case engine.KindReset:
		return nil
	case engine.KindRepair:
		return []option{
			{keys.DeleteExtra, "delete extra rows", &r.request.Repair.DeleteExtra},
			{keys.MassDelete, "allow a mass delete", &r.request.Repair.AllowMassDelete},
		}
	}
	return []option{{keys.MassDelete, "allow a mass delete", &r.request.Load.AllowMassDelete}}
}

func (o option) view() string {
	if *o.on {
		return theme.Accent.Paint(o.key.Label()) + theme.Bad.Bold().Paint(" [x] "+o.label)
	}
	return theme.Accent.Paint(o.key.Label()) + theme.Dim.Paint(" [ ] "+o.label)
}

func (r *review) destructive() bool {
	return r.request.Kind != engine.KindLoad || r.request.Load.AllowMassDelete
}

func (r *review) Commands() []keys.Command {
	blocked := keys.If(r.sheet.Err != nil, "There is no plan to run")
	if r.sheet.Loading() {
		blocked = "The plan is not ready yet"
	}
	commands := slices.Concat(r.buttons.Commands(r.agree, r.queue.workspace.Closer(r), blocked), r.reader.Commands(), r.reader.StepCommands())
	ws, p := r.queue.workspace, r.sheet.Value.Plan
	commands = append(commands, askReason(ws, r.request.reason(), r.plan), r.limit.command(ws, r.reader.Stale), keys.SavePlan.Do(func() {
		dialog.SaveText(ws, "the script", r.table.Name+"-"+string(p.Kind), ".sql", p.Script())
	}).Unless(blocked))
	for _, o := range r.options() {
		commands = append(commands, o.key.Do(func() {
			*o.on = !*o.on
			r.plan()
		}))
	}
	return commands
}

func (r *review) action() string {
	kind := string(r.request.Kind)
	return strings.ToUpper(kind[:1]) + kind[1:] + " " + r.table.Name + " on " + r.table.Connection.Name
}

func (r *review) agree() {
	ws, p := r.queue.workspace, r.sheet.Value.Plan
	start := func() {
		ws.Close(r)
		r.queue.add(1, r.limit.deadline(), &job{
			Job: engine.Job{Plan: p}, table: r.table, kind: r.request.Kind,
			replan: (&review{queue: r.queue, table: r.table, request: r.request, limit: r.limit, stale: true}).open,
		})
	}
	if r.table.Connection.Production && r.destructive() {
		question := r.action() + "."
		if r.table.Incremental() {
			question += " The watermark:\n" + text.Move(p.Before, p.After)
		}
		dialog.Challenge(ws, question, r.table.Name, start)
		return
	}
	start()
}

func (r *review) View(width, height int) widget.Panel {
	width = min(width, dialog.Wide-10)
	question := []string{theme.Dim.Paint(text.Repeat("─", width))}
	if options := r.options(); options != nil {
		line := ""
		for _, o := range options {
			line += o.view() + "   "
		}
		question = append(question, line)
	}
	question = append(question, r.buttons.View(r.action()+"?", width))

	lines := []string{r.queue.workspace.Waiting("Planning")}
	if !r.sheet.Loading() {
		lines = r.reader.View(width, min(height, tallestReview)-len(question), r.write)
	}
	return widget.Panel{
		Title: r.action(), Aside: productionNote(r.table.Connection), Foot: r.reader.Position(),
		Lines: append(lines, question...), Width: width, Danger: r.destructive(),
	}
}

const tallestReview = 38

func productionNote(conn *workspace.Connection) string {
	if conn.Production {
		return "PROD"
	}
	return ""
}

func (r *review) write(doc *widget.Doc) {
	if r.stale {
		doc.Warnings("Nothing ran: the table's state changed after that plan was made. This is the new plan.")
		doc.Gap()
	}
	if r.sheet.Err != nil {
		doc.Failure(r.sheet.Err)
		return
	}
	doc.Advice(r.statusWarnings()...)
	doc.Field("reason", *r.request.reason())
	r.limit.write(doc)
	r.sheet.Value.Write(doc)
}

// statusWarnings returns the warnings that a load's plan lacks, such as a mass delete, because only
// the status compares rows.
func (r *review) statusWarnings() []engine.Advice {
	if r.request.Kind != engine.KindLoad || r.stale || !r.table.Requested || r.table.Status.Loading() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.table.Status.Value.WarningAdvice), func(warning engine.Advice) bool {
		return slices.ContainsFunc(r.sheet.Value.Hazards, func(h engine.Hazard) bool { return h.MessageAdvice == warning })
	})
}
