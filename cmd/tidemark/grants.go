package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/engine"
)

// grantsReport is the script for one database.
type grantsReport struct {
	Source   string `json:"source,omitempty"`
	Location string `json:"location"`
	Text     string `json:"text"`
}

func (a *app) grantsCommand() *cobra.Command {
	var options engine.GrantsOptions
	cmd := a.selecting(&cobra.Command{
		Use:   "grants [TABLE...]",
		Short: "Print the least grants that the loads need, for a DBA to run",
		Long: `Print the least grants that the loads need: one script for the profile's database, and one for each source.
The login only has to be able to connect. Nothing is written.`,
		Example: `  tidemark grants --profile prod > grants.sql
  tidemark grants vendas --login etl`,

		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.onProject(ctx, args, func(p *project) error {
				scripts, err := p.Grants(ctx, p.tables, options)
				if err != nil {
					return err
				}
				a.report.Grants = mapped(scripts, func(g engine.Grants) grantsReport { return grantsReport(g) })
				a.emitFor(p.tables, strings.Join(mapped(scripts, func(g engine.Grants) string { return g.Text }), "\n"))
				return nil
			})
		}),
	})
	cmd.Flags().StringVar(&options.Login, "login", "", "grant to the user of this `NAME` (default: whoever each connection signs in as)")
	return cmd
}
