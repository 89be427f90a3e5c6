package main

import (
	"context"

	"github.com/spf13/cobra"

	"tidemark/engine"
)

type exportReport struct {
	entry
	As   engine.Format `json:"as"`
	Text string        `json:"text"`
}

func (a *app) exportCommand() *cobra.Command {
	var options engine.ExportOptions
	cmd := &cobra.Command{
		Use:   "export TABLE --as procedure|adf|fabric",
		Short: "Print the load as a stored procedure, or a pipeline that calls it",
		Long: `Print the load as a T-SQL stored procedure, or as a Data Factory or Fabric pipeline that calls it.
The procedure shares the watermark, the lock and the history with tidemark run. Nothing is written.`,
		Example: `  tidemark export vendas --as procedure > load_vendas.sql
  tidemark export vendas --as adf --dialect synapse > pipeline.json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeTables),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if options.As == "" {
				return misuse("export needs --as", "Use one of: procedure, adf, fabric.")
			}
			return a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) {
				text, err := p.Export(ctx, table, options)
				if err != nil {
					return nil, err
				}
				a.emit(text)
				return &exportReport{newEntry(table, nil), options.As, text}, nil
			})
		}),
	}
	choiceFlag(cmd, &options.As, "as", "the `FORM` to print", engine.Procedure, engine.ADFPipeline, engine.FabricPipeline)
	driverFlag(cmd, &options.Dialect, "dialect", "write for this T-SQL `DRIVER` (default: the profile's)")
	return cmd
}
