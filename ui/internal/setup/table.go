package setup

import (
	"cmp"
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

// registration is the way from a catalog to new tables.
type registration struct {
	workspace *workspace.Workspace
	conn      *workspace.Connection
	// like has the defaults, and what has been chosen so far.
	like  profiles.Table
	added func(name string)
}

// AddTable registers tables of the selected profile, and calls added with the name of the first.
func AddTable(ws *workspace.Workspace, added func(name string)) {
	r := &registration{workspace: ws, conn: ws.Connection, like: ws.Config.Defaults(), added: added}
	sources := r.conn.Resolved.Sources
	if len(sources) == 0 {
		r.like.From = ""
		r.readCatalog()
		return
	}
	from := func(name string) func() {
		return func() {
			r.like.From = name
			r.readCatalog()
		}
	}
	menu := &dialog.Menu{Title: "Where is the source?", Items: []dialog.Item{{Label: r.conn.Name, Note: "the profile's own database", Run: from("")}}}
	for _, s := range sources {
		menu.Items = append(menu.Items, dialog.Item{Label: s.Name, Note: s.Connection.String(), Run: from(s.Name)})
	}
	dialog.Offer(ws, menu)
}

// EditTable changes a table in place.
func EditTable(ws *workspace.Workspace, name string) {
	config, title := ws.Config, "Edit "+name
	t, err := config.Table("", name)
	if err != nil {
		dialog.Fail(ws, title, err)
		return
	}
	openForm(ws, title, t, func(changed profiles.Table, back func()) {
		edit(ws, func() error { return config.EditTables(changed) }, func(err error) {
			if err != nil {
				retry(ws, title, err, back)
				return
			}
			ws.Reconnect(ws.Selected())
			ws.Tell("Saved " + name)
		})
	})
}

// RemoveTables takes tables out of the configuration, once the user agrees.
func RemoveTables(ws *workspace.Workspace, tables []*workspace.Table) {
	config, names, subject := ws.Config, workspace.Names(tables), workspace.Subject(tables)
	remove(ws, "Remove "+subject, subject, "That holds for every profile. Targets, watermarks and histories stay in the database.",
		func() error { return config.RemoveTables(names...) })
}

func isRegistered(ws *workspace.Workspace, name string) bool {
	return slices.ContainsFunc(ws.Config.Tables(""), func(t profiles.Table) bool { return strings.EqualFold(t.Name, strings.TrimSpace(name)) })
}

func (r *registration) readCatalog() {
	e, from := r.conn.Engine, r.like.From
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
		if !isRegistered(r.workspace, row.Name) {
			menu.Items = append(menu.Items, dialog.Item{Label: row.Name, Note: "watermark " + text.Mark(row.Watermark), Run: func() {
				r.like.Name = row.Name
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
	pick(r.workspace, c, r.like.Name, func(sources []string) {
		switch t := r.like; len(sources) {
		case 0:
			r.askQuery(t)
		case 1:
			t.Source = sources[0]
			r.openForm(t)
		default:
			r.review(sources)
		}
	})
}

func (r *registration) askQuery(t profiles.Table) {
	ask(r.workspace, "Register a query", func() { r.openForm(t) },
		huh.NewGroup(input("Name", "How commands will call this load.", &t.Name).Validate(required), queryField(&t.Query)))
}

func (r *registration) openForm(t profiles.Table) {
	suggest(r.workspace, registerTitle, t, func(s engine.Suggestion, err error) {
		switch {
		case err != nil && t.Query != "":
			retry(r.workspace, registerTitle, err, func() { r.askQuery(t) })
		case err != nil:
			dialog.Fail(r.workspace, registerTitle, err)
		default:
			form := &tableForm{workspace: r.workspace, title: "Register " + cmp.Or(t.Source, t.Name), done: r.examine, isNew: true}
			form.open(r.suggested(t, s), s)
		}
	})
}

func (r *registration) suggested(t profiles.Table, s engine.Suggestion) profiles.Table {
	if t.Key = s.Key; !hasName(s.Watermarks, t.Watermark) {
		t.Watermark = s.Evident
	}
	// A row of the control table is there to hold a watermark. It has a name by now, as has a query, whose key only the user knows.
	wantsWatermark := t.Watermark != "" || t.Name != "" && len(s.Watermarks) > 0
	if t.Incremental() && (!wantsWatermark || len(s.Key) == 0 && t.Name == "") {
		t.Mode = s.Mode
	}
	t.Table = r.conn.Engine.WithDefaults(t.Table)
	return t
}

// examine shows doctor's findings before the table is saved.
func (r *registration) examine(t profiles.Table, back func()) {
	ws, e := r.workspace, r.conn.Engine
	dialog.Await(ws, registerTitle, "Examining the table", func(ctx context.Context) ([]engine.Finding, error) {
		return e.DoctorUnregistered(ctx, t.Table)
	}, func(findings []engine.Finding, err error) {
		if err != nil {
			retry(ws, registerTitle, err, back)
			return
		}
		dialog.Offer(ws, &dialog.Menu{
			Title: "Doctor on " + t.Name, Intro: func(doc *widget.Doc) { health.Findings(doc, findings) },
			Items: []dialog.Item{{Label: "Register it", Note: "nothing is loaded yet", Run: func() { r.save(t, back) }}, {Label: "Back to the form", Run: back}},
		})
	})
}

func (r *registration) save(t profiles.Table, back func()) {
	ws, config := r.workspace, r.workspace.Config
	edit(ws, func() error { return config.AddTable(t) }, func(err error) {
		if err != nil {
			retry(ws, registerTitle, err, back)
			return
		}
		r.added(t.Name)
		ws.Reconnect(r.conn.Name)
		ws.Tell("Registered " + t.Name + ". l shows the plan of its first load")
	})
}
