// Package sqllog is the dialog that lists the SQL sent.
package sqllog

import (
	"fmt"
	"strings"

	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/sqlcolor"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

type list struct {
	workspace *workspace.Workspace
	entries   []workspace.Entry
	cursor    widget.Cursor
}

// Open shows the log. It follows new statements for as long as the cursor is on the last one.
func Open(ws *workspace.Workspace) {
	l := &list{workspace: ws}
	l.follow()
	ws.Open(l)
}

func (l *list) follow() {
	if l.cursor.At >= len(l.entries)-1 {
		l.entries = l.workspace.Log.Entries()
		l.cursor.At = max(len(l.entries)-1, 0)
	}
}

func (l *list) Commands() []keys.Command {
	empty := keys.If(len(l.entries) == 0, "No SQL has been sent yet")
	return append(l.cursor.Commands(len(l.entries)),
		keys.OpenStatement.Do(func() { l.open(l.entries[l.cursor.At]) }).Unless(empty),
		keys.CopyStatement.Do(func() { l.workspace.Copy("the statement", l.entries[l.cursor.At].SQL) }).Unless(empty),
		keys.Close.Do(l.workspace.Closer(l)),
	)
}

func (l *list) open(e workspace.Entry) {
	code := sqlcolor.Highlight(e.SQL)
	dialog.Show(l.workspace, &dialog.Page{
		Title: "Statement", Aside: fmt.Sprintf("%s · %s · %s", e.Profile, e.At.Local().Format("15:04:05.000"), text.Took(e.Elapsed)),
		Width: dialog.Wide,
		Extra: []keys.Command{keys.CopyStatement.Do(func() { l.workspace.Copy("the statement", e.SQL) })},
		Write: func(doc *widget.Doc) {
			doc.Item(theme.Bad.Bold().Paint("✗ "), theme.Bad, e.Error)
			doc.Gap()
			doc.Code(code)
		},
	})
}

func (l *list) View(width, height int) widget.Panel {
	l.follow()
	width = min(width, 180)
	panel := widget.Panel{Title: "SQL log", Foot: l.cursor.Position(len(l.entries)), Width: width}
	if len(l.entries) == workspace.LogSize {
		panel.Aside = fmt.Sprintf("the latest %d statements", workspace.LogSize)
	}
	if len(l.entries) == 0 {
		panel.Lines = []string{theme.Dim.Paint("No SQL has been sent yet.")}
	}
	from, to := l.cursor.Window(len(l.entries), height)
	for i, e := range l.entries[from:to] {
		sql := strings.Join(strings.Fields(e.SQL[:min(len(e.SQL), 8*width)]), " ")
		style := theme.Plain
		if e.Error != "" {
			style, sql = theme.Bad, "✗ "+sql
		}
		line := theme.Dim.Paint(e.At.Local().Format("15:04:05")+text.FitRight(text.Took(e.Elapsed), 7)) + "  " + style.Paint(text.Head(sql, width))
		panel.Lines = append(panel.Lines, widget.Row(line, width, from+i == l.cursor.At, true))
	}
	return panel
}
