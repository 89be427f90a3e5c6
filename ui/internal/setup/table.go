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

// registration walks from the catalog to a registered table.
type registration struct {
	engine.Table
	workspace   *workspace.Workspace
	conn        *workspace.Connection
	suggestion  engine.Suggestion
	moreOptions bool
	added       func(name string)

	// What the form holds in another shape than the Table does.
	batchRows, onlyOn string
	loaded            []string
}

// catalog is what there is to pick from.
type catalog struct {
	relations []string
	control   []engine.ControlRow
}

// AddTable registers a table of the selected profile, and tells added its name.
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
	dialog.Await(r.workspace, registerTitle, "Reading the catalog", func(ctx context.Context) (c catalog, err error) {
		if c.relations, err = e.Relations(ctx, from); err != nil {
			return c, err
		}
		if len(c.relations) == 0 {
			return c, errors.New("this database has no table or view that the login can see")
		}
		c.control, err = e.ControlRows(ctx)
		return c, err
	}, func(c catalog, err error) {
		if err != nil {
			dialog.Fail(r.workspace, registerTitle, err)
			return
		}
		r.offerControlRows(c)
	})
}

// offerControlRows lets a table take the name, and so the watermark, of a row of the control table.
func (r *registration) offerControlRows(c catalog) {
	menu := &dialog.Menu{Title: "Take over a row of the control table?"}
	for _, row := range c.control {
		if !r.registered(row.Name) {
			menu.Items = append(menu.Items, dialog.Item{Label: row.Name, Note: "watermark " + text.Mark(row.Watermark), Run: func() {
				r.Name = row.Name
				r.pickSource(c.relations)
			}})
		}
	}
	if menu.Items == nil {
		r.pickSource(c.relations)
		return
	}
	menu.Items = append(menu.Items, dialog.Item{Label: "Another table", Run: func() { r.pickSource(c.relations) }})
	dialog.Offer(r.workspace, menu)
}

// pickSource lists first the likeliest sources: those named like the control row, then those not in use.
func (r *registration) pickSource(relations []string) {
	rank := func(relation string) int {
		used := func(t *workspace.Table) bool {
			return strings.EqualFold(t.Source, relation) || strings.EqualFold(t.Target, relation)
		}
		switch {
		case slices.ContainsFunc(r.conn.Tables, used):
			return 3
		case r.Name != "" && strings.EqualFold(plainName(relation), r.Name):
			return 0
		case r.Name != "" && strings.Contains(strings.ToLower(relation), strings.ToLower(r.Name)):
			return 1
		}
		return 2
	}
	var ranked [4][]string
	for _, relation := range relations {
		n := rank(relation)
		ranked[n] = append(ranked[n], relation)
	}
	list := huh.NewSelect[string]().Title("Source table or view").Options(options(slices.Concat(ranked[:]...))...).Value(&r.Source)
	ask(r.workspace, registerTitle, r.suggest, huh.NewGroup(list))
}

// plainName is a relation's name without its schema, its quotes or a prefix that says "source".
func plainName(relation string) string {
	name := strings.Trim(relation[strings.LastIndex(relation, ".")+1:], `[]"`)
	for _, prefix := range []string{"origem_", "source_", "src_"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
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
		if r.Name == "" {
			r.Name = plainName(source)
		}
		if r.Target = "dw." + r.Name; r.conn.Driver == engine.SQLite {
			r.Target = "dw_" + r.Name
		}
		r.ask()
	})
}

// examine asks doctor about the table, through an engine that has it registered.
func (r *registration) examine() {
	ws, profile, table := r.workspace, r.conn.Resolved, r.table().Table
	profile.Tables = append(slices.Clip(profile.Tables), table)
	dialog.Await(ws, registerTitle, "Examining the key and the watermark column", func(ctx context.Context) ([]engine.Finding, error) {
		e, err := engine.Open(profile, ws.Log.Hooks(profile.Name))
		if err != nil {
			return nil, err
		}
		defer e.Close()
		return e.Doctor(ctx, table.Name)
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
