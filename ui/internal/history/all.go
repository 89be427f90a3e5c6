package history

import (
	"context"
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

// together lists the runs of several tables, newest first.
type together struct {
	workspace *workspace.Workspace
	title     string
	runs      []engine.Run
	cursor    widget.Cursor
}

// ShowAll opens one history of several tables.
func ShowAll(ws *workspace.Workspace, tables []*workspace.Table) {
	e, names, title := ws.Connection.Engine, workspace.Names(tables), "History of "+human.Plural(len(tables), "table")
	dialog.Await(ws, title, "Reading", func(ctx context.Context) (runs []engine.Run, _ error) {
		for _, name := range names {
			own, err := e.History(ctx, name, Limit)
			if err != nil {
				return nil, err
			}
			runs = engine.Newest(Limit, runs, own)
		}
		return runs, nil
	}, func(runs []engine.Run, err error) {
		switch {
		case err != nil:
			dialog.Fail(ws, title, err)
		case len(runs) == 0:
			ws.Refuse("None of these tables has run here yet")
		default:
			ws.Open(&together{workspace: ws, title: title, runs: runs})
		}
	})
}

func (t *together) Commands() []keys.Command {
	return append(t.cursor.Commands(len(t.runs)), openRun(t.workspace, t.runs[t.cursor.At]), keys.Close.Do(t.workspace.Closer(t)))
}

func (t *together) View(width, height int) widget.Panel {
	width = min(width, dialog.Wide-20)
	line := func(bar, table, started, kind, result, rows, took string) string {
		rest := " " + text.Fit(started, 13) + text.Fit(kind, 9) + text.Fit(result, 11) + text.FitRight(rows, 8) + text.FitRight(took, 7)
		return bar + text.Fit(table, width-4-text.Width(rest)) + rest
	}
	chosen := t.runs[t.cursor.At]
	lines := []string{"  " + theme.Dim.Paint(line("  ", "table", "started", "kind", "result", "rows", "took"))}
	from, to := t.cursor.Window(len(t.runs), height-1)
	for i, run := range t.runs[from:to] {
		bar := "  "
		if run.Command != "" && run.Command == chosen.Command {
			bar = theme.Accent.Paint("┃ ")
		}
		row := line(bar, theme.Plain.Paint(fmt.Sprint(run.Table, " #", run.ID)), run.Started.Local().Format("01-02 15:04"), theme.Plain.Paint(string(run.Kind)),
			result(run), count(run.Inserted+run.Updated+run.Deleted, theme.Plain), text.Took(run.Duration))
		lines = append(lines, widget.Row(row, width, from+i == t.cursor.At, true))
	}
	return widget.Panel{Title: t.title, Aside: "┃ started together", Foot: t.cursor.Position(len(t.runs)), Lines: lines, Width: width}
}

func openRun(ws *workspace.Workspace, run engine.Run) keys.Command {
	return keys.OpenRun.Do(func() {
		dialog.Show(ws, &dialog.Page{Title: fmt.Sprintf("Run #%d", run.ID), Aside: run.Table, Width: dialog.Wide, Write: func(doc *widget.Doc) { Describe(doc, run) }})
	})
}
