package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/profiles"
)

type registeredTable struct {
	entry
	Source          string      `json:"source"`
	Query           string      `json:"query,omitempty"`
	Target          string      `json:"target"`
	Key             []string    `json:"key"`
	WatermarkColumn string      `json:"watermark_column"`
	Mode            engine.Mode `json:"mode"`
	From            string      `json:"from,omitempty"`
	Profiles        []string    `json:"profiles"`
	Tags            []string    `json:"tags"`
	DependsOn       []string    `json:"depends_on"`
	Why             []string    `json:"why,omitzero"`
	Findings        []finding   `json:"findings,omitzero"`
}

func newRegisteredTable(t profiles.Table) *registeredTable {
	return &registeredTable{
		entry: newEntry(t.Name, nil), Source: t.Source, Query: t.Query, Target: t.Target, Key: list(t.Key), Mode: t.EffectiveMode(),
		WatermarkColumn: t.Watermark, From: t.From, Profiles: list(t.Profiles), Tags: list(t.Tags), DependsOn: list(t.DependsOn),
	}
}

// available is what could be registered.
type available struct {
	ControlRows []controlRow `json:"control_rows"`
	Relations   []string     `json:"relations"`
	Views       []string     `json:"views"`
}

type controlRow struct {
	Name      string           `json:"name"`
	Watermark engine.Watermark `json:"watermark"`
}

func (a *app) tableCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "table",
		Short:   "Register, list, change and remove tables",
		Example: "  tidemark table add vendas --source origem.vendas --target dw.vendas",
	}, a.tableAddCommand(), a.tableListCommand(), a.tableEditCommand(), a.tableRemoveCommand())
}

func (a *app) tableListCommand() *cobra.Command {
	var unregistered bool
	var from string
	cmd := a.selecting(&cobra.Command{
		Use:   "list [TABLE...]",
		Short: "List the registered tables, or those that could be",
		Example: `  tidemark table list
  tidemark table list --available --from erp`,
		RunE: a.onConfig(func(ctx context.Context, config *profiles.Config, args []string) error {
			if unregistered || from != "" {
				return a.listAvailable(ctx, config, from)
			}
			return a.onTables(ctx, args, a.listTables)
		}),
	})
	cmd.Flags().BoolVar(&unregistered, "available", false, "list the database's tables and views, and the control table's rows, that are not registered")
	cmd.Flags().StringVar(&from, "from", "", "list what is available in the source with this `NAME`")
	return cmd
}

func (a *app) listTables(config *profiles.Config, tables []profiles.Table) error {
	if len(config.Tables(a.report.Profile)) == 0 {
		a.say("No table is registered. Add one with `tidemark table add`.")
		return nil
	}
	columns := append(display.Left("TABLE", "SOURCE", "TARGET", "KEY", "WATERMARK", "PROFILES"), display.Optional("TAGS", "DEPENDS ON")...)
	display.Table(a.out(), columns, mapped(tables, func(t profiles.Table) []string {
		a.add(newRegisteredTable(t))
		return append(tableRow(t.Table), cmp.Or(strings.Join(t.Profiles, ", "), "all"), strings.Join(t.Tags, ", "), strings.Join(t.DependsOn, ", "))
	}))
	return nil
}

func sourceOf(t engine.Table) string { return cmp.Or(t.Source, "(query)") }

func tableRow(t engine.Table) []string {
	source := sourceOf(t)
	if t.From != "" {
		source += " in " + t.From
	}
	return []string{t.Name, source, t.Target, cmp.Or(strings.Join(t.Key, ", "), "-"), unlessWhole(t.EffectiveMode(), t.Watermark)}
}

func (a *app) listAvailable(ctx context.Context, config *profiles.Config, from string) error {
	profile, err := resolve(ctx, config, a.profileName)
	if err != nil {
		return err
	}
	e, err := a.open(profile)
	if err != nil {
		return err
	}
	defer e.Close()
	candidates, err := e.Candidates(ctx, from)
	if err != nil {
		return err
	}
	a.report.Profile, a.report.Available = profile.Name, newAvailable(candidates)
	a.report.Available.print(a.out())
	return nil
}

func newAvailable(c engine.Candidates) *available {
	rows := mapped(c.ControlRows, func(r engine.ControlRow) controlRow { return controlRow{r.Name, r.Watermark} })
	views := slices.DeleteFunc(slices.Clone(c.Relations), func(name string) bool { return !c.IsView(name) })
	return &available{ControlRows: rows, Relations: list(c.Relations), Views: list(views)}
}

func (found available) print(to display.Stream) {
	var rows [][]string
	for _, row := range found.ControlRows {
		rows = append(rows, []string{row.Name, "row of the control table, at " + mark(row.Watermark)})
	}
	for _, name := range found.Relations {
		what := "table"
		if slices.Contains(found.Views, name) {
			what = "view"
		}
		rows = append(rows, []string{name, what})
	}
	if len(rows) == 0 {
		fmt.Fprintln(to, "There is no table or view that is not registered.")
		return
	}
	display.Table(to, display.Left("NOT REGISTERED", "WHAT"), rows)
}

func (a *app) tableEditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "edit TABLE... | --all",
		Short: "Change the settings of tables",
		Long: `Change the settings given, and keep the rest of the file as it is. An empty value, as in --where "", removes a
setting. It does not connect: tidemark doctor and tidemark preview show what the change means.`,
		Example: `  tidemark table edit vendas --lookback 2h --depends-on clientes
  tidemark table edit 'sales_*' --tags sales --max-age 26h`,
	}
	cmd.RunE = a.onChosen(func(ctx context.Context, args []string) error {
		return a.onTables(ctx, args, func(config *profiles.Config, tables []profiles.Table) error {
			return a.editTables(config, tables, cmd.Flags())
		})
	})
	new(tableFlags).declare(cmd)
	emptyRemoves(cmd.Flags())
	return a.selecting(cmd)
}

func (a *app) editTables(config *profiles.Config, tables []profiles.Table, flags *pflag.FlagSet) error {
	for i, t := range tables {
		var changes int
		if tables[i], changes = withFlags(t, flags); changes == 0 {
			return misuse("no setting was given", "Pass what is to change, as in --lookback 2h. `tidemark table edit --help` lists the flags.")
		}
	}
	if err := config.EditTables(tables...); err != nil {
		return err
	}
	for _, t := range tables {
		saved, err := config.Table("", t.Name)
		if err != nil {
			return err
		}
		a.add(newRegisteredTable(saved))
		a.say("Saved table %s in %s.", t.Name, nearby(config.Path()))
	}
	return nil
}

func (a *app) tableRemoveCommand() *cobra.Command {
	return a.selecting(&cobra.Command{
		Use:     "remove TABLE...",
		Short:   "Take tables out of the configuration",
		Long:    "Take tables out of the configuration. Their targets, watermarks and histories stay in the database. For several, it asks first if there is a terminal.",
		Example: "  tidemark table remove vendas",
		RunE: a.onChosen(func(ctx context.Context, args []string) error {
			return a.onTables(ctx, args, func(config *profiles.Config, tables []profiles.Table) error {
				return a.removeTables(ctx, config, tables)
			})
		}),
	})
}

func (a *app) removeTables(ctx context.Context, config *profiles.Config, tables []profiles.Table) error {
	names := mapped(tables, func(t profiles.Table) string { return t.Name })
	if len(names) > 1 && a.canAsk() {
		fmt.Fprintln(a.stderr, human.Escape("About to remove "+strings.Join(names, ", ")+"."))
		if err := a.goAhead(ctx); err != nil {
			return err
		}
	}
	if err := config.RemoveTables(names...); err != nil {
		return err
	}
	for _, t := range tables {
		a.add(newRegisteredTable(t))
		a.say("Removed table %s from %s. Its target and its history stay in the database.", t.Name, nearby(config.Path()))
	}
	return nil
}
