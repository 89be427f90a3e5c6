package setup

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/profiles"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/health"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

const registerTitle = "Register a table"

// registration is a new table while the user is asked about it.
type registration struct {
	engine.Table
	workspace   *workspace.Workspace
	conn        *workspace.Connection
	suggestion  engine.Suggestion
	moreOptions bool
	added       func(name string)

	// The form holds these in another shape than the Table does.
	batchRows, onlyOn, every string
	missing                  bool
	loaded                   []string
}

// AddTable registers a table of the selected profile, and calls added with its name.
func AddTable(ws *workspace.Workspace, added func(name string)) {
	r := &registration{workspace: ws, conn: ws.Connection, added: added}
	sources := r.conn.Resolved.Sources
	if len(sources) == 0 {
		r.readCatalog()
		return
	}
	from := func(name string) func() {
		return func() {
			r.From = name
			r.readCatalog()
		}
	}
	menu := &dialog.Menu{Title: "Where is the source?", Items: []dialog.Item{{Label: r.conn.Name, Note: "the profile's own database", Run: from("")}}}
	for _, s := range sources {
		menu.Items = append(menu.Items, dialog.Item{Label: s.Name, Note: s.Connection.String(), Run: from(s.Name)})
	}
	dialog.Offer(ws, menu)
}

// RemoveTable takes a table out of the configuration, once the user agrees.
func RemoveTable(ws *workspace.Workspace, name string) {
	config := ws.Config
	remove(ws, "table", name, "That holds for every profile. Its target, watermark and history stay in the database.",
		func() error { return config.RemoveTable(name) })
}

func (r *registration) registered(name string) bool {
	return slices.ContainsFunc(r.workspace.Config.Tables(""), func(t profiles.Table) bool { return strings.EqualFold(t.Name, name) })
}

func (r *registration) readCatalog() {
	e, from := r.conn.Engine, r.From
	dialog.Await(r.workspace, registerTitle, "Reading the catalog", func(ctx context.Context) (engine.Candidates, error) {
		return e.Candidates(ctx, from)
	}, func(c engine.Candidates, err error) {
		if err == nil && len(c.Ranked("")) == 0 {
			err = errors.New("this database has no table or view that the login can see")
		}
		if err != nil {
			dialog.Fail(r.workspace, registerTitle, err)
			return
		}
		r.offerControlRows(c)
	})
}

// offerControlRows lets a table take the name, and so the watermark, of a row of the control table.
func (r *registration) offerControlRows(c engine.Candidates) {
	menu := &dialog.Menu{Title: "Take over a row of the control table?"}
	for _, row := range c.ControlRows {
		// A table of another profile may have the name, and names are unique in the whole file.
		if !r.registered(row.Name) {
			menu.Items = append(menu.Items, dialog.Item{Label: row.Name, Note: "watermark " + text.Mark(row.Watermark), Run: func() {
				r.Name = row.Name
				r.pickSource(c)
			}})
		}
	}
	if menu.Items == nil {
		r.pickSource(c)
		return
	}
	menu.Items = append(menu.Items, dialog.Item{Label: "Another table", Run: func() { r.pickSource(c) }})
	dialog.Offer(r.workspace, menu)
}

func (r *registration) pickSource(c engine.Candidates) {
	list := huh.NewSelect[string]().Title("Source table or view").Options(options(c.Ranked(r.Name))...).Value(&r.Source)
	ask(r.workspace, registerTitle, r.suggest, huh.NewGroup(list))
}

func (r *registration) suggest() {
	e, from, source := r.conn.Engine, r.From, r.Source
	dialog.Await(r.workspace, registerTitle, "Reading its columns", func(ctx context.Context) (engine.Suggestion, error) {
		return e.Suggest(ctx, from, source)
	}, func(s engine.Suggestion, err error) {
		if err != nil {
			dialog.Fail(r.workspace, registerTitle, err)
			return
		}
		r.suggestion, r.Key = s, s.Key
		for _, column := range s.Columns {
			r.loaded = append(r.loaded, column.Name)
		}
		switch {
		case len(s.Watermarks) > 0:
		case len(s.Key) > 0:
			r.Mode = engine.ModeCompare
		default:
			r.Mode = engine.ModeReplace
		}
		r.Table = e.WithDefaults(r.Table)
		r.ask()
	})
}

// examine shows doctor's findings before the table is saved.
func (r *registration) examine() {
	ws, e, table := r.workspace, r.conn.Engine, r.table().Table
	dialog.Await(ws, registerTitle, "Examining the table", func(ctx context.Context) ([]engine.Finding, error) {
		return e.DoctorUnregistered(ctx, table)
	}, func(findings []engine.Finding, err error) {
		if err != nil {
			retry(ws, registerTitle, err, r.ask)
			return
		}
		dialog.Offer(ws, &dialog.Menu{
			Title: "Doctor on " + r.Name, Intro: func(doc *widget.Doc) { health.Findings(doc, findings) },
			Items: []dialog.Item{{Label: "Register it", Note: "nothing is loaded yet", Run: r.save}, {Label: "Back to the form", Run: r.ask}},
		})
	})
}

func (r *registration) save() {
	ws, config, table := r.workspace, r.workspace.Config, r.table()
	edit(ws, func() error { return config.AddTable(table) }, func(err error) {
		if err != nil {
			retry(ws, registerTitle, err, r.ask)
			return
		}
		r.added(r.Name)
		ws.Reconnect(r.conn.Name)
		ws.Tell("Registered " + r.Name + ". l shows the plan of its first load")
	})
}
