package delta

import (
	"slices"

	"tidemark/engine"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// past is the grid as a dialog, for the rows of a run that is over or of its undo.
type past struct {
	*Tab
	more Actions
}

// Actions are more commands, for the run that is shown and the key under the cursor, which may be nil.
type Actions func(run engine.Run, key []string) []keys.Command

// ShowPast opens the rows that a page picks by its Run. more may be nil.
func ShowPast(ws *workspace.Workspace, t *workspace.Table, page engine.Page, more Actions) {
	p := &past{&Tab{workspace: ws, table: t, filter: page}, more}
	ws.Open(p)
	p.Load()
}

func (p *past) Commands() []keys.Command {
	var more []keys.Command
	if run := p.preview.Value.Run; run != nil && p.more != nil {
		more = p.more(*run, p.Key())
	}
	return slices.Concat(more, p.Tab.Commands(), []keys.Command{keys.Close.Do(p.workspace.Closer(p))})
}

func (p *past) View(width, height int) widget.Panel {
	title := "What a run changed"
	if p.filter.Undo {
		title = "What the undo changes"
	}
	lines, position := p.Tab.View(width, height, true)
	return widget.Panel{Title: title, Aside: p.table.Name, Foot: position, Lines: lines, Width: width}
}
