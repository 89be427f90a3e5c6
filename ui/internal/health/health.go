// Package health is the tab of doctor's findings and verify's differences.
package health

import (
	"context"
	"strings"

	"tidemark/engine"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/why"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// listed is how many differences of each kind are fetched.
const listed = 200

// Tab says whether a table can be trusted.
type Tab struct {
	workspace *workspace.Workspace
	table     *workspace.Table
	findings  task.Job[[]engine.Finding]
	verified  task.Job[engine.Verification]
	// asked says that the user wants a verification, which is too costly to start unasked.
	asked bool

	cursor widget.Cursor
	report *report
	// placed says that the cursor has been put on the first difference.
	placed bool
}

// New returns the tab of a table.
func New(ws *workspace.Workspace, t *workspace.Table) *Tab { return &Tab{workspace: ws, table: t} }

// Load asks doctor, and verifies again if that was asked for.
func (t *Tab) Load() {
	e, name := t.table.Connection.Engine, t.table.Name
	t.findings.Start(t.workspace.Loop, func(ctx context.Context) ([]engine.Finding, error) { return e.Doctor(ctx, name) },
		func() { t.report = nil })
	if t.asked {
		t.Verify()
	}
}

// Verify compares source and target.
func (t *Tab) Verify() {
	e, name := t.table.Connection.Engine, t.table.Name
	t.asked, t.placed, t.report, t.cursor.At = true, false, nil, 0
	t.verified.Clear()
	t.verified.Start(t.workspace.Loop, func(ctx context.Context) (engine.Verification, error) { return e.Verify(ctx, name, listed) }, func() {
		t.report = nil
	})
}

// Stop cancels the tab's queries.
func (t *Tab) Stop() {
	t.findings.Stop()
	t.verified.Stop()
}

// Key is the key of the difference under the cursor, if it is on one.
func (t *Tab) Key() []string {
	differences := t.verified.Value.Differences
	if t.report == nil || t.table.Mode == engine.ModeReplace {
		return nil
	}
	if i := t.cursor.At - t.report.firstDifference; i >= 0 && i < len(differences) {
		return widget.KeyTexts(differences[i].Key)
	}
	return nil
}

// Commands are the tab's keys.
func (t *Tab) Commands() []keys.Command {
	var fixes []string
	for _, f := range t.findings.Value {
		if f.SQL != "" {
			fixes = append(fixes, f.SQL)
		}
	}
	key := t.Key()
	commands := []keys.Command{
		keys.WhyKey.Do(func() { why.Open(t.workspace, t.table, key) }).Unless(keys.If(key == nil, "The cursor is not on a difference; v looks for them")),
		keys.CopyFix.Do(func() { t.workspace.Copy("doctor's statements", strings.Join(fixes, "\n")) }).
			Unless(keys.If(fixes == nil, "Doctor suggests no statement")),
	}
	if t.report != nil {
		commands = append(commands, t.cursor.Commands(len(t.report.Lines))...)
	}
	if t.verified.Loading() {
		commands = append(commands, keys.Back.Do(func() {
			t.verified.Clear()
			t.asked, t.report = false, nil
		}))
	}
	return commands
}

// View draws the tab, and describes what is in view.
func (t *Tab) View(width, height int, focused bool) (lines []string, position string) {
	if t.report == nil || t.report.Width != width-2 || t.findings.Loading() || t.verified.Loading() {
		t.report = t.write(width - 2)
		if len(t.verified.Value.Differences) > 0 && !t.placed {
			t.cursor.At, t.placed = t.report.firstDifference, true
		}
	}
	all := t.report.Lines
	from, to := t.cursor.Window(len(all), height)
	onKey := t.Key() != nil
	for i, line := range all[from:to] {
		lines = append(lines, widget.Row(line, width, from+i == t.cursor.At && (onKey || t.cursor.At > 0), focused && onKey))
	}
	if len(all) > height {
		position = "line " + t.cursor.Position(len(all))
	}
	return lines, position
}
