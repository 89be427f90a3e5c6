package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/profiles"
)

type registeredTable struct {
	entry
	Source          string      `json:"source"`
	Target          string      `json:"target"`
	Key             []string    `json:"key"`
	WatermarkColumn string      `json:"watermark_column"`
	Mode            engine.Mode `json:"mode"`
	From            string      `json:"from,omitempty"`
	Profiles        []string    `json:"profiles"`
	Findings        []finding   `json:"findings,omitzero"`
}

func newRegisteredTable(t profiles.Table) *registeredTable {
	return &registeredTable{
		entry: newEntry(t.Name, nil), Source: t.Source, Target: t.Target, Key: list(t.Key), Mode: t.EffectiveMode(),
		WatermarkColumn: t.Watermark, From: t.From, Profiles: list(t.Profiles),
	}
}

// available is what could be registered.
type available struct {
	ControlRows []controlRow `json:"control_rows"`
	Relations   []string     `json:"relations"`
}

type controlRow struct {
	Name      string           `json:"name"`
	Watermark engine.Watermark `json:"watermark"`
}

func (a *app) tableCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "table",
		Short:   "Register, list and remove tables",
		Example: "  tidemark table add vendas --source origem.vendas --target dw.vendas",
	}, a.tableAddCommand(), a.tableListCommand(), a.tableRemoveCommand())
}

func (a *app) tableListCommand() *cobra.Command {
	var unregistered bool
	var from string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the registered tables, or those that could be",
		Example: `  tidemark table list
  tidemark table list --available --from erp`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.onConfig(func(ctx context.Context, config *profiles.Config, _ []string) error {
			if unregistered || from != "" {
				return a.listAvailable(ctx, config, from)
			}
			return a.listTables()
		}),
	}
	cmd.Flags().BoolVar(&unregistered, "available", false, "list the database's tables and views, and the control table's rows, that are not registered")
	cmd.Flags().StringVar(&from, "from", "", "list what is available in the source with this `NAME`")
	return cmd
}

func (a *app) listTables() error {
	config, err := profiles.Load(a.configPath)
	if err != nil {
		return err
	}
	if a.profileName != "" {
		profile, err := config.Profile(a.profileName)
		if err != nil {
			return err
		}
		a.report.Profile = profile.Name
	}
	var rows [][]string
	for _, t := range config.Tables(a.report.Profile) {
		a.add(newRegisteredTable(t))
		source := t.Source
		if t.From != "" {
			source += " in " + t.From
		}
		rows = append(rows, []string{t.Name, source, t.Target, cmp.Or(strings.Join(t.Key, ", "), "-"),
			unlessWhole(t.EffectiveMode(), t.Watermark), cmp.Or(strings.Join(t.Profiles, ", "), "all")})
	}
	if len(rows) == 0 {
		a.say("No table is registered. Add one with `tidemark table add`.")
		return nil
	}
	display.Table(a.out(), display.Left("TABLE", "SOURCE", "TARGET", "KEY", "WATERMARK", "PROFILES"), rows)
	return nil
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
	return &available{ControlRows: rows, Relations: list(c.Relations)}
}

func (found available) print(to display.Stream) {
	var rows [][]string
	for _, row := range found.ControlRows {
		rows = append(rows, []string{row.Name, "row of the control table, at " + mark(row.Watermark)})
	}
	for _, name := range found.Relations {
		rows = append(rows, []string{name, "table or view"})
	}
	if len(rows) == 0 {
		fmt.Fprintln(to, "There is no table or view that is not registered.")
		return
	}
	display.Table(to, display.Left("NOT REGISTERED", "WHAT"), rows)
}

func (a *app) tableRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Short:             "Take a table out of the configuration",
		Long:              "Take a table out of the configuration. Its target, watermark and history stay in the database.",
		Example:           "  tidemark table remove vendas",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeTables),
		RunE: a.onConfig(func(_ context.Context, config *profiles.Config, args []string) error {
			t, err := config.Table("", args[0])
			if err != nil {
				return err
			}
			if err := config.RemoveTable(t.Name); err != nil {
				return err
			}
			a.add(newRegisteredTable(t))
			a.say("Removed table %s from %s. Its target and its history stay in the database.", t.Name, nearby(config.Path()))
			return nil
		}),
	}
}
