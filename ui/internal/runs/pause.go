package runs

import (
	"context"

	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/workspace"
)

// Pause asks for a reason, and holds the loads of some tables off.
func Pause(ws *workspace.Workspace, tables []*workspace.Table) {
	e, subject := ws.Connection.Engine, workspace.Subject(tables)
	dialog.Ask(ws, "Why pause "+subject+"?", "Every load is skipped, a scheduler's too, and whoever starts one is told this.", "", func(reason string) {
		changePause(ws, tables, "Paused "+subject+". "+keys.Resume.Label()+" resumes", func(ctx context.Context, table string) error {
			return e.Pause(ctx, table, reason)
		})
	})
}

// Resume lets some tables load again.
func Resume(ws *workspace.Workspace, tables []*workspace.Table) {
	changePause(ws, tables, "Resumed "+workspace.Subject(tables), ws.Connection.Engine.Resume)
}

func changePause(ws *workspace.Workspace, tables []*workspace.Table, news string, change func(context.Context, string) error) {
	names := workspace.Names(tables)
	dialog.Await(ws, "Pause", "Writing", func(ctx context.Context) (done struct{}, _ error) {
		for _, name := range names {
			if err := change(ctx, name); err != nil {
				return done, err
			}
		}
		return done, nil
	}, func(_ struct{}, err error) {
		for _, t := range tables {
			t.Invalidate()
		}
		if err != nil {
			dialog.Fail(ws, "Pause", err)
			return
		}
		ws.Tell(news)
	})
}
