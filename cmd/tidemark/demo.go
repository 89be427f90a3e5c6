package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"tidemark/engine/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var dir string
	var noUI bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Write a demo project on SQLite and open it",
		Long:  "Write a demo project on SQLite and open it. It needs no server. A demo that is already in the folder is reused.",
		Example: `  tidemark demo
  tidemark demo --dir playground --no-ui`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.action(func(ctx context.Context, _ []string) (err error) {
			if dir == "" {
				if dir, err = demo.DefaultDir(); err != nil {
					return err
				}
			}
			if a.report.Config, err = demo.Create(ctx, dir); err != nil {
				return err
			}
			if !noUI && a.hasScreen() {
				return a.workbench(ctx, a.report.Config)
			}
			a.say("The demo is in %s.", filepath.Dir(a.report.Config))
			a.say("In that folder, run `tidemark` for the workbench, or `tidemark status` and `tidemark preview vendas`.")
			return nil
		}),
	}
	cmd.Flags().StringVar(&dir, "dir", "", "write the demo in `DIR` (default: a folder of Tidemark's own)")
	cmd.Flags().BoolVar(&noUI, "no-ui", false, "write the demo without opening the workbench")
	return cmd
}
