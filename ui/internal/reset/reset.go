// Package reset is the dialog that resets a watermark or backfills a range. It plans as the
// user types, and so shows what a value means before anything is confirmed.
package reset

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"tidemark/engine"
	"tidemark/ui/internal/history"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/runs"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// Mode is the kind of reset, or a backfill.
type Mode int

// The modes, in the order in which they are offered.
const (
	ToValue Mode = iota
	ToRun
	ToBeginning
	Undo
	Backfill
)

const typingPause = 250 * time.Millisecond

// field is a line of the form. The two that have no input are choices.
type field struct{ input *widget.Input }

type form struct {
	workspace *workspace.Workspace
	queue     *runs.Queue
	tables    []*workspace.Table

	mode                           Mode
	modes, earlier                 *field
	value, from, to, reason, focus *field
	history                        task.Job[[]engine.Run]
	run                            int

	typing task.Debounce
	effect task.Job[*engine.Plan]
}

// Open shows the dialog for one table or several. In mode ToRun it starts at the run with the given ID.
func Open(ws *workspace.Workspace, q *runs.Queue, tables []*workspace.Table, mode Mode, run int64) {
	const example = "e.g. 2026-03, 2026-03-01 14:30, an ID, -3d or now-3d"
	f := &form{
		workspace: ws, queue: q, tables: tables, mode: mode, modes: &field{}, earlier: &field{},
		value:  &field{widget.NewInput("Value", "", example)},
		from:   &field{widget.NewInput("From", "", example)},
		to:     &field{widget.NewInput("To", "", "included; empty means no end")},
		reason: &field{widget.NewInput("Reason", "", "kept in the history")},
	}
	f.focus = f.fields()[1]
	ws.Open(f)
	if len(tables) > 1 {
		return
	}
	e, name := ws.Connection.Engine, tables[0].Name
	f.history.Start(ws.Loop, func(ctx context.Context) ([]engine.Run, error) { return e.History(ctx, name, history.Limit) }, func() {
		f.run = max(slices.IndexFunc(f.history.Value, func(r engine.Run) bool { return r.ID == run }), 0)
		if f.mode == ToRun {
			f.changed()
		}
	})
	f.changed()
}

func (f *form) Stop() {
	f.history.Stop()
	f.typing.Stop()
	f.effect.Stop()
}

func (f *form) fields() []*field {
	switch f.mode {
	case ToValue:
		return []*field{f.modes, f.value, f.reason}
	case ToRun:
		return []*field{f.modes, f.earlier, f.reason}
	case Backfill:
		return []*field{f.modes, f.from, f.to, f.reason}
	}
	return []*field{f.modes, f.reason}
}

// request builds the request from the form, or says what the form still lacks.
func (f *form) request() (r engine.Request, lacking string) {
	reason := f.reason.input.Trimmed()
	r = engine.Request{Kind: engine.KindReset, Reset: engine.ResetOptions{Reason: reason, Full: f.mode == ToBeginning, Undo: f.mode == Undo}}
	switch f.mode {
	case ToValue:
		r.Reset.To = f.value.input.Trimmed()
		lacking = keys.If(r.Reset.To == "", "Type where the watermark goes")
	case ToRun:
		if len(f.history.Value) == 0 {
			return r, "There is no run to go back to"
		}
		r.Reset.ToRun = f.history.Value[f.run].ID
	case Backfill:
		r = engine.Request{Kind: engine.KindBackfill, Load: engine.LoadOptions{From: f.from.input.Trimmed(), To: f.to.input.Trimmed(), Reason: reason}}
		lacking = keys.If(r.Load.From == "" && r.Load.To == "", "Type one end of the range, or both")
	}
	return r, lacking
}

// changed plans again, once the user pauses. A set is planned only when its summary is asked for.
func (f *form) changed() {
	f.typing.Stop()
	f.effect.Clear()
	request, lacking := f.request()
	if lacking != "" || len(f.tables) > 1 {
		return
	}
	e, name := f.tables[0].Connection.Engine, f.tables[0].Name
	f.typing.Wait(f.workspace.Loop, typingPause, func() {
		f.effect.Start(f.workspace.Loop, func(ctx context.Context) (*engine.Plan, error) { return e.Plan(ctx, name, request) }, nil)
	})
}

func (f *form) Update(msg tea.Msg) {
	if f.focus.input != nil && f.focus.input.Type(msg) && f.focus != f.reason {
		f.changed()
	}
}

func (f *form) Commands() []keys.Command {
	request, lacking := f.request()
	commands := []keys.Command{
		keys.Accept.Do(func() {
			f.workspace.Close(f)
			f.queue.Review(f.tables, request)
		}).Unless(lacking, keys.If(f.effect.Err != nil, "That cannot be done; the dialog says why")),
		keys.NextField.Do(func() { f.move(1) }), keys.PrevField.Do(func() { f.move(-1) }),
	}
	// An empty field has no use for the arrows, so there too they change the mode.
	if f.focus.input == nil || f.focus.input.Value() == "" {
		commands = append(commands, keys.NextChoice.Do(func() { f.choose(1) }), keys.PrevChoice.Do(func() { f.choose(-1) }))
	}
	return append(commands, keys.Cancel.Do(f.workspace.Closer(f)))
}

func (f *form) move(by int) {
	fields := f.fields()
	f.focus = fields[(slices.Index(fields, f.focus)+by+len(fields))%len(fields)]
}

func (f *form) choose(by int) {
	if f.focus == f.earlier {
		f.run = max(min(f.run-by, len(f.history.Value)-1), 0) // left goes back in time
	} else {
		f.mode = (f.mode + Mode(by) + Backfill + 1) % (Backfill + 1)
		f.focus = f.modes
	}
	f.changed()
}
