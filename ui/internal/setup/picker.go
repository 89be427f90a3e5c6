package setup

import (
	"slices"
	"strings"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// picker chooses sources from a catalog: those that are marked, or else the one under the cursor.
type picker struct {
	workspace  *workspace.Workspace
	candidates engine.Candidates
	all, shown []string
	marked     map[string]bool
	filter     string
	cursor     widget.Cursor
	// chosen gets no source if the user wants a query.
	chosen func(sources []string)
}

func pick(ws *workspace.Workspace, c engine.Candidates, name string, chosen func([]string)) {
	all := c.Ranked(name)
	ws.Open(&picker{workspace: ws, candidates: c, all: all, shown: all, marked: map[string]bool{}, chosen: chosen})
}

func (p *picker) setFilter(filter string) {
	matching := p.candidates.Matching(filter)
	p.filter, p.cursor.At = filter, 0
	p.shown = slices.DeleteFunc(slices.Clone(p.all), func(relation string) bool {
		return !strings.Contains(strings.ToLower(relation), strings.ToLower(filter)) && !slices.Contains(matching, relation)
	})
}

func (p *picker) marks() []string {
	return slices.DeleteFunc(slices.Clone(p.all), func(relation string) bool { return !p.marked[relation] })
}

// markShown passes over what is in use, and over views, which often repeat the rows of tables.
func (p *picker) markShown() {
	tables := slices.DeleteFunc(slices.Clone(p.shown), func(relation string) bool { return p.candidates.IsView(relation) || p.candidates.InUse(relation) })
	on := slices.ContainsFunc(tables, func(relation string) bool { return !p.marked[relation] })
	for _, relation := range tables {
		p.marked[relation] = on
	}
}

func (p *picker) Commands() []keys.Command {
	p.cursor.Clamp(len(p.shown))
	sources, nothing := p.marks(), keys.If(len(p.shown) == 0, "Nothing matches the filter")
	if len(sources) == 0 && len(p.shown) > 0 {
		sources = []string{p.shown[p.cursor.At]}
	}
	return append(p.cursor.Commands(len(p.shown)),
		keys.Accept.Do(func() {
			p.workspace.Close(p)
			p.chosen(sources)
		}).Unless(keys.If(len(sources) == 0, nothing)),
		keys.Mark.Do(func() {
			p.marked[p.shown[p.cursor.At]] = !p.marked[p.shown[p.cursor.At]]
			p.cursor.At++
		}).Unless(nothing),
		keys.MarkShown.Do(p.markShown).Unless(nothing),
		keys.Filter.Do(func() { dialog.AskFilter(p.workspace, "Filter sources", p.filter, p.setFilter) }),
		keys.WriteQuery.Do(func() {
			p.workspace.Close(p)
			p.chosen(nil)
		}),
		keys.Cancel.Do(p.workspace.Closer(p)),
	)
}

func (p *picker) View(width, height int) widget.Panel {
	width = min(width, dialog.Narrow)
	panel := widget.Panel{Title: "Register tables", Foot: p.cursor.Position(len(p.shown)), Width: width}
	if p.filter != "" {
		panel.Aside = "/" + p.filter + " "
	}
	if n := len(p.marks()); n > 0 {
		panel.Aside += text.Count(n) + " marked"
	}
	panel.Lines = append(widget.Note(width, theme.Dim, "enter takes one source. For several, mark them with space, or every table in the list with *."), "")
	from, to := p.cursor.Window(len(p.shown), height-len(panel.Lines))
	for i, relation := range p.shown[from:to] {
		name, kind := theme.Plain.Paint(relation), "table"
		if p.marked[relation] {
			name = theme.Accent.Bold().Paint("* " + human.Escape(relation))
		}
		if p.candidates.IsView(relation) {
			kind = "view"
		}
		if p.candidates.InUse(relation) {
			kind += ", in use"
		}
		panel.Lines = append(panel.Lines, widget.Row(text.Spread(name, theme.Dim.Paint(" "+kind), width-2), width, from+i == p.cursor.At, true))
	}
	return panel
}
