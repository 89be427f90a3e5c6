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
	cmd := a.selecting(&cobra.Command{
		Use:   "export TABLE... --as procedure|adf|fabric",
		Short: "Print the load as a stored procedure, or a pipeline that calls it",
		Long: `Print the load as a T-SQL stored procedure, or as a Data Factory or Fabric pipeline that calls it.
Several tables make one script of procedures, or one pipeline that calls each after its parents.
The procedure shares the watermark, the lock and the history with tidemark run. Nothing is written.`,
		Example: `  tidemark export vendas --as procedure > load_vendas.sql
  tidemark export tag:sales --as adf --dialect synapse > pipeline.json`,
		RunE: a.onChosen(func(ctx context.Context, args []string) error {
			if options.As == "" {
				return misuse("export needs --as", "Use one of: procedure, adf, fabric.")
			}
			return a.onProject(ctx, args, func(p *project) error { return a.export(ctx, p, options) })
		}),
	})
	choiceFlag(cmd, &options.As, "as", "the `FORM` to print", engine.Procedure, engine.ADFPipeline, engine.FabricPipeline)
	driverFlag(cmd, &options.Dialect, "dialect", "write for this T-SQL `DRIVER` (default: the profile's)")
	return cmd
}

// export puts the text of one table in its own entry, and that of a set at the top of the report.
func (a *app) export(ctx context.Context, p *project, options engine.ExportOptions) error {
	text, err := p.ExportAll(ctx, p.tables, options)
	switch alone := len(p.tables) == 1; {
	case err != nil && alone:
		a.add(failedEntry(p.tables[0], err))
		return nil
	case err != nil:
		return err
	case alone:
		a.add(&exportReport{newEntry(p.tables[0], nil), options.As, text})
		a.emit(text)
	default:
		a.emitFor(p.tables, text)
	}
	return nil
}

// emitFor prints one text that covers several tables.
func (a *app) emitFor(tables []string, text string) {
	for _, table := range tables {
		a.add(new(newEntry(table, nil)))
	}
	if a.emit(text); a.json {
		a.report.Text = text
	}
}
