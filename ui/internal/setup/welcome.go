package setup

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"tidemark/engine/demo"
	"tidemark/profiles"
	"tidemark/ui/internal/desk"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
)

// Welcome is the first screen when there is no profile.
func Welcome(d *desk.Desk) {
	quit := func() { d.Send(tea.Quit) }
	dialog.Offer(d, &dialog.Menu{
		Title: "Welcome to Tidemark",
		Intro: func(doc *widget.Doc) {
			doc.Text(theme.Plain, "Tidemark loads tables incrementally, and shows you the rows and the SQL before anything runs.")
			doc.Gap()
			doc.Text(theme.Dim, "There is no profile here yet.")
		},
		Items: []dialog.Item{
			{Label: "Try the demo", Note: "a SQLite project; no server, no set-up", Run: func() { openDemo(d) }},
			{Label: "Add a profile", Note: "connect to a database of your own", Run: func() { AddProfile(d) }},
			{Label: "Quit", Run: quit},
		},
		Left: quit,
	})
}

func openDemo(d *desk.Desk) {
	dialog.Await(d, "Demo", "Writing the demo", func(ctx context.Context) (*profiles.Config, error) {
		dir, err := demo.DefaultDir()
		if err != nil {
			return nil, err
		}
		path, err := demo.Create(ctx, dir)
		if err != nil {
			return nil, err
		}
		return profiles.Load(path)
	}, func(config *profiles.Config, err error) {
		if err != nil {
			dialog.Fail(d, "Demo", err)
			return
		}
		d.Config = config
		d.Reconnect("")
		d.Tell("`tidemark demo` opens this project again")
	})
}
