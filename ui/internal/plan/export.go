package plan

import (
	"context"
	"slices"
	"strings"

	"tidemark/engine"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/sqlcolor"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// script is a text to read, copy and save.
type script struct {
	name, extension string
	text            string
	code            widget.Code
}

// show returns what opens a script, or the reason that there is none.
func show(ws *workspace.Workspace, title, table string) func(script, error) {
	return func(s script, err error) {
		if err != nil {
			dialog.Fail(ws, title, err)
			return
		}
		dialog.Show(ws, &dialog.Page{
			Title: title, Aside: table, Width: dialog.Wide,
			Write: func(doc *widget.Doc) { doc.Code(s.code) },
			Extra: []keys.Command{
				keys.CopyScript.Do(func() { ws.Copy("the text", s.text) }),
				keys.SaveScript.Do(func() { dialog.SaveText(ws, "the text", s.name, s.extension, s.text) }),
			},
		})
	}
}

// Export offers the forms in which a scheduler can run the tables' loads, and the grants that loads need.
func Export(ws *workspace.Workspace, tables []*workspace.Table) {
	item := func(as engine.Format, label, note string) dialog.Item {
		return dialog.Item{Label: label, Note: note, Run: func() { choosePlatform(ws, tables, as, label) }}
	}
	conn, subject, calls, these := ws.Connection, workspace.Subject(tables), "calls that procedure", "this table"
	if len(tables) > 1 {
		calls, these = "calls those procedures, parents first", "these tables"
	}
	dialog.Offer(ws, &dialog.Menu{Title: "Export " + subject, Items: []dialog.Item{
		item(engine.Procedure, "Stored procedure", "the load, to run without Tidemark"),
		item(engine.ADFPipeline, "Data Factory pipeline", calls),
		item(engine.FabricPipeline, "Fabric pipeline", calls),
		{Label: "Grants for " + these, Note: "the least, for a DBA to run", Run: func() { grants(ws, subject, tables) }},
		{Label: "Grants for all tables", Run: func() { grants(ws, conn.Resolved.Name, conn.Tables) }},
	}})
}

func grants(ws *workspace.Workspace, subject string, tables []*workspace.Table) {
	const title = "Grants"
	e, names := ws.Connection.Engine, workspace.Names(tables)
	dialog.Await(ws, title, "Writing", func(ctx context.Context) (script, error) {
		scripts, err := e.Grants(ctx, names, engine.GrantsOptions{})
		var texts []string
		for _, s := range scripts {
			texts = append(texts, s.Text)
		}
		text := strings.Join(texts, "\n")
		return script{name: subject + "-grants", extension: ".sql", text: text, code: sqlcolor.Highlight(text)}, err
	}, show(ws, title, subject))
}

// choosePlatform asks only where the profile is not itself one that exports are written for.
func choosePlatform(ws *workspace.Workspace, tables []*workspace.Table, as engine.Format, title string) {
	platforms := []engine.Driver{engine.SQLServer, engine.Synapse, engine.Fabric}
	if slices.Contains(platforms, ws.Connection.Resolved.Connection.Driver) {
		export(ws, tables, engine.ExportOptions{As: as}, title)
		return
	}
	menu := &dialog.Menu{Title: title + " for which platform?"}
	for _, platform := range platforms {
		menu.Items = append(menu.Items, dialog.Item{Label: platform.Title(), Run: func() {
			export(ws, tables, engine.ExportOptions{As: as, Dialect: platform}, title)
		}})
	}
	dialog.Offer(ws, menu)
}

func export(ws *workspace.Workspace, tables []*workspace.Table, options engine.ExportOptions, title string) {
	e, names, name := ws.Connection.Engine, workspace.Names(tables), workspace.Subject(tables)
	dialog.Await(ws, title, "Writing", func(ctx context.Context) (script, error) {
		exported, err := e.ExportAll(ctx, names, options)
		s := script{name: name + "-" + string(options.As), extension: ".json", text: exported, code: widget.PlainCode(exported)}
		if options.As == engine.Procedure {
			s.extension, s.code = ".sql", sqlcolor.Highlight(exported)
		}
		return s, err
	}, show(ws, title, name))
}
