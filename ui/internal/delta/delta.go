// Package delta is the grid of changed rows: the tab of the pending ones, and the dialog of a past run's.
package delta

import (
	"context"
	"slices"
	"time"

	"tidemark/engine"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

const (
	buckets     = 32
	typingPause = 200 * time.Millisecond
)

var kinds = []engine.Change{"", engine.Insert, engine.Update, engine.Delete}

// Tab shows what a load would change.
type Tab struct {
	workspace *workspace.Workspace
	table     *workspace.Table
	filter    engine.Page
	typing    task.Debounce
	preview   task.Job[engine.Preview]
	pages     pages
	cursor    widget.Cursor
	grid      grid
	failure   widget.Reader
}

// New returns the tab of a table.
func New(ws *workspace.Workspace, t *workspace.Table) *Tab { return &Tab{workspace: ws, table: t} }

// Load counts the pending rows and reads their first page.
func (t *Tab) Load() {
	t.Stop()
	e, name, options := t.table.Connection.Engine, t.table.Name, engine.PreviewOptions{Page: t.filter, Buckets: buckets}
	options.Limit = pageSize
	t.preview.Start(t.workspace.Loop, func(ctx context.Context) (engine.Preview, error) {
		return e.Preview(ctx, name, options)
	}, func() {
		p := t.preview.Value
		if t.failure.Stale(); p.Run != nil {
			// Another run may be the last by the time that more rows are read.
			t.filter.Run, options.Run = p.Run.ID, p.Run.ID
		}
		t.grid.reset(p.Headings)
		t.grid.measure(p.Rows)
		t.pages.reset(p.Rows, func(ctx context.Context, offset int) ([]engine.Row, error) {
			page := options.Page
			page.Offset = offset
			var rows []engine.Row
			err := e.PendingRows(ctx, name, page, func(r engine.Row) error {
				rows = append(rows, r)
				return nil
			})
			return rows, err
		})
		t.preview.Value.Rows = nil
		if status := &t.table.Status; t.preview.Ready() && status.Ready() && p.Run == nil {
			status.Value.Pending = new(p.Pending())
		}
	})
}

// Stop cancels the tab's queries.
func (t *Tab) Stop() {
	t.typing.Stop()
	t.preview.Stop()
	t.pages.stop()
}

// Sync reads the pages around the cursor.
func (t *Tab) Sync() {
	if t.preview.Ready() && !t.preview.Loading() {
		from, to := t.cursor.Visible(t.count())
		t.pages.need(t.workspace.Loop, from, to, t.count(), t.grid.measure)
	}
}

func (t *Tab) count() int { return int(t.preview.Value.Matching) }

func (t *Tab) filtered() bool { return t.filter.Change != "" || t.filter.Key != "" }

// Key is the key of the row under the cursor, if there is one.
func (t *Tab) Key() []string {
	row := t.pages.row(t.cursor.At)
	if row == nil {
		return nil
	}
	return widget.KeyTexts(current(row)[:t.grid.pinned])
}

// current is the version of a row to show: the source's, if it has one.
func current(r *engine.Row) []engine.Cell {
	if len(r.New) == 0 {
		return r.Old
	}
	return r.New
}

// Commands are the tab's keys.
func (t *Tab) Commands() []keys.Command {
	if t.preview.Err != nil {
		return t.failure.Commands()
	}
	row := t.pages.row(t.cursor.At)
	noRow := keys.If(row == nil, "There is no row here")
	commands := append(t.cursor.Commands(t.count()),
		keys.OpenRow.Do(func() { t.open(row) }).Unless(noRow),
		keys.FilterKind.Do(func() {
			next := kinds[(slices.Index(kinds, t.filter.Change)+1)%len(kinds)]
			t.setFilter(next, t.filter.Key, 0)
		}),
		keys.FilterKey.Do(func() {
			dialog.AskFilter(t.workspace, "Key contains", t.filter.Key, func(key string) {
				t.setFilter(t.filter.Change, key, typingPause)
			})
		}),
		keys.SaveRows.Do(t.save).Unless(
			keys.If(t.preview.Loading() || t.typing.Loading(), "The rows are still being counted"),
			keys.If(t.count() == 0, "There are no rows to save")),
		keys.CopyRow.Do(func() { t.copy(row) }).Unless(noRow),
		keys.Left.Do(t.grid.left), keys.Right.Do(t.grid.right),
	)
	if t.filtered() {
		commands = append(commands, keys.Back.Do(func() { t.setFilter("", "", 0) }))
	}
	return commands
}

func (t *Tab) setFilter(change engine.Change, key string, pause time.Duration) {
	t.filter.Change, t.filter.Key, t.cursor.At = change, key, 0
	t.typing.Wait(t.workspace.Loop, pause, t.Load)
}

func (t *Tab) copy(row *engine.Row) {
	t.workspace.Copy("the row", string(rowJSON(t.preview.Value.Headings, *row)))
}

func (t *Tab) open(row *engine.Row) {
	headings, before, after := t.preview.Value.Headings, "target, now", "source"
	if t.filter.Run != 0 {
		before, after = "before", "after"
	}
	dialog.Show(t.workspace, &dialog.Page{
		Title: looks[row.Change].title, Aside: t.table.Name, Width: dialog.Wide,
		Extra: []keys.Command{keys.CopyRow.Do(func() { t.copy(row) })},
		Write: func(doc *widget.Doc) {
			doc.Field("version", row.Version())
			doc.Gap()
			doc.Compare(headings, widget.Side{Title: before, Cells: row.Old}, widget.Side{Title: after, Cells: row.New}, row.Changed)
		},
	})
}
