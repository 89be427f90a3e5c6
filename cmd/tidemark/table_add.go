package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/engine"
	"tidemark/profiles"
)

func (a *app) tableAddCommand() *cobra.Command {
	var t profiles.Table
	var columns []string
	var offline, missing bool
	cmd := &cobra.Command{
		Use:   "add [NAME]",
		Short: "Register a table, with its key and watermark column taken from the catalog",
		Long: `Register a table, and show doctor's findings. Nothing is written to the database.

The source, the key and the watermark column come from the catalog unless they are given. On a terminal it
asks for what is missing, and offers the rows of an adopted control table. The watermark column is a guess,
so without a terminal it needs --watermark, or --yes to take the guess. With --mode compare it needs no
watermark column, and with --mode replace no key either.`,
		Example: `  tidemark table add vendas --source origem.vendas --target dw.vendas
  tidemark table add stock --from erp --source stock --target dw.stock --key loja,artigo --watermark alterado
  tidemark table add paises --source origem.paises --target dw.paises --mode compare`,
		Args:              arguments(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRun: func(cmd *cobra.Command, _ []string) {
			if cmd.Flags().Changed("deletes-missing") {
				t.Deletes.Missing = &missing
			}
		},
		RunE: a.onConfig(func(ctx context.Context, config *profiles.Config, args []string) (err error) {
			t.Name = cmp.Or(append(args, engine.BareName(t.Source))...)
			t.Key, t.Profiles = trimmed(t.Key), trimmed(t.Profiles)
			for _, name := range trimmed(columns) {
				t.Columns = append(t.Columns, engine.Column{Name: name})
			}
			var findings []engine.Finding
			if !offline {
				if findings, err = a.examine(ctx, config, &t); err != nil {
					return err
				}
			}
			if err := config.AddTable(t); err != nil {
				return err
			}
			return a.reportAdded(config, t.Name, findings, offline)
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&t.Source, "source", "", "the `TABLE` or view to read")
	flags.StringVar(&t.Target, "target", "", "the `TABLE` to load; the first run creates it if it is missing")
	choiceFlag(cmd, &t.Mode, "mode", "the `WAY` in which loads find changes", engine.ModeWatermark, engine.ModeCompare, engine.ModeReplace)
	flags.StringSliceVar(&t.Key, "key", nil, "the `COLUMNS` that identify a row")
	flags.StringVar(&t.Watermark, "watermark", "", "the `COLUMN` that grows when a row changes")
	flags.StringVar(&t.From, "from", "", "read from the profile's source with this `NAME`")
	flags.StringSliceVar(&t.Profiles, "profiles", nil, "run only on the profiles with these `NAMES`")
	flags.StringVar(&t.Staging, "staging", "", "stage rows in this permanent `TABLE`")
	flags.StringSliceVar(&columns, "columns", nil, "load only these `COLUMNS`")
	flags.StringVar(&t.Where, "where", "", "load only rows that meet this `SQL` condition")
	flags.StringVar(&t.Lookback, "lookback", "", "read again this `AMOUNT` behind the watermark: a duration, or a number of IDs")
	flags.StringVar(&t.Timezone, "timezone", "", "the `ZONE` of a watermark column that has none")
	flags.StringVar(&t.Deletes.When, "deletes-when", "", "the `SQL` condition of the source's soft delete")
	flags.BoolVar(&missing, "deletes-missing", false, "also delete the rows that have left the source (the default in mode compare)")
	durationFlag(cmd, &t.Deletes.Every, "deletes-every", "look for those at most once in `DURATION`")
	flags.StringVar(&t.Deletes.TargetFlag, "deletes-target-flag", "", "mark deleted rows in this `COLUMN` instead of removing them")
	choiceFlag(cmd, &t.OnNewColumn, "on-new-column", "the `POLICY` for a new source column", engine.WarnOnNewColumn, engine.AddNewColumn, engine.FailOnNewColumn)
	countFlag(cmd, &t.BatchRows, "batch-rows", 1, "commit a large load in ranges of `N` rows (default 100000; on Synapse and Fabric 10000000)")
	choiceFlag(cmd, &t.Strategy, "strategy", "the `STATEMENTS` that change the target", engine.Merge, engine.UpdateInsert)
	flags.BoolVar(&offline, "offline", false, "do not connect; the source, the target and what the mode needs must all be given")
	return cmd
}

func trimmed(names []string) []string {
	return slices.DeleteFunc(mapped(names, strings.TrimSpace), func(name string) bool { return name == "" })
}

func (a *app) reportAdded(config *profiles.Config, name string, findings []engine.Finding, offline bool) error {
	t, err := config.Table("", name)
	if err != nil {
		return err
	}
	result := newRegisteredTable(t)
	how := "watermark " + t.Watermark
	if !t.Incremental() {
		how = "mode " + string(t.Mode)
	}
	if len(t.Key) > 0 {
		how = "key " + strings.Join(t.Key, ", ") + ", " + how
	}
	a.say("Added table %s to %s: %s → %s, %s.", t.Name, nearby(config.Path()), t.Source, t.Target, how)
	if !offline {
		result.Findings = mapped(findings, newFinding)
		a.printFindings(t.Name, findings)
	}
	a.add(result)
	return nil
}

// examine completes a table from the catalog, and returns what doctor would say of it.
func (a *app) examine(ctx context.Context, config *profiles.Config, t *profiles.Table) ([]engine.Finding, error) {
	profile, err := resolve(ctx, config, cmp.Or(append([]string{a.profileName}, t.Profiles...)...))
	if err != nil {
		return nil, err
	}
	a.report.Profile = profile.Name
	if err := a.complete(ctx, profile, &t.Table); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(profile.Tables, func(other engine.Table) bool { return strings.EqualFold(other.Name, t.Name) }) {
		return nil, nil // AddTable refuses it.
	}
	e, err := a.open(profile)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	return e.DoctorUnregistered(ctx, t.Table)
}

func (a *app) complete(ctx context.Context, profile engine.Profile, t *engine.Table) error {
	e, err := a.open(profile)
	if err != nil {
		return err
	}
	defer e.Close()
	if t.Name == "" || t.Source == "" {
		candidates, err := e.Candidates(ctx, t.From)
		if err != nil {
			return err
		}
		if err := a.chooseSource(ctx, candidates, t); err != nil {
			return err
		}
	}
	if err := a.askFor(ctx, &t.Target, "target", "", "Pass --target with the table to load; the first run creates it."); err != nil {
		return err
	}
	if t.Mode == engine.ModeReplace || len(t.Key) > 0 && (t.Watermark != "" || !t.Incremental()) {
		return nil
	}
	suggestion, err := e.Suggest(ctx, t.From, t.Source)
	if err != nil {
		return err
	}
	return a.chooseColumns(ctx, suggestion, t)
}

func (a *app) chooseSource(ctx context.Context, candidates engine.Candidates, t *engine.Table) error {
	if a.canAsk() {
		newAvailable(candidates).print(a.stderr)
	}
	offered := mapped(candidates.ControlRows, func(row engine.ControlRow) string { return row.Name })
	hint, first := "Name the table, or pass --source. `tidemark table list --available` shows what there is.", ""
	if len(offered) > 0 {
		hint = "The control table has rows that are not registered: " + strings.Join(offered, ", ") + ". Name one of them."
		if a.canAsk() {
			first = offered[0]
		}
	}
	if err := a.askFor(ctx, &t.Name, "name", first, hint); err != nil {
		return err
	}
	matches := candidates.SourcesFor(*t)
	hint, only := "Pass --source. `tidemark table list --available` shows what there is.", ""
	if len(matches) == 1 {
		only = matches[0]
	} else if len(matches) > 1 {
		hint = "Pass --source with one of: " + strings.Join(matches, ", ") + "."
	}
	return a.askFor(ctx, &t.Source, "source", only, hint)
}

func (a *app) chooseColumns(ctx context.Context, s engine.Suggestion, t *engine.Table) error {
	columns := strings.Join(mapped(s.Columns, func(c engine.ColumnInfo) string { return c.Name }), ", ")
	if a.canAsk() {
		a.log.Print(a.stderr, "Columns: "+columns)
	}
	if len(t.Key) == 0 {
		var key string
		hint := fmt.Sprintf("%s has no primary key or unique index. Pass --mode replace, or --key with some of: %s.", t.Source, columns)
		if err := a.askFor(ctx, &key, "key", strings.Join(s.Key, ", "), hint); err != nil {
			return err
		}
		if t.Key = s.Key; key != strings.Join(s.Key, ", ") {
			t.Key = trimmed(strings.Split(key, ","))
		}
	}
	if t.Watermark != "" || !t.Incremental() {
		return nil
	}
	return a.chooseWatermark(ctx, s.Watermarks, columns, t)
}

// chooseWatermark has the user confirm its guess, because any date or number is a candidate and the
// wrong one loses rows.
func (a *app) chooseWatermark(ctx context.Context, candidates []string, columns string, t *engine.Table) error {
	if len(candidates) > 0 {
		choices := strings.Join(candidates, ", ")
		if !a.yes && !a.canAsk() {
			return misuse("the table needs a watermark, and there is no terminal to confirm a guess on",
				"Pass --watermark with the column that grows whenever a row changes, or --yes to take the first of: "+choices+".")
		}
		a.note("The watermark must grow whenever a row changes, or runs miss that row. The likeliest first: " + choices + ".")
	}
	return a.askFor(ctx, &t.Watermark, "watermark", cmp.Or(candidates...), "No column looks like one. Pass --mode compare, or --watermark with one of: "+columns+".")
}

// askFor sets an empty value to the user's answer or, with nobody to ask, to the suggestion.
func (a *app) askFor(ctx context.Context, value *string, what, suggestion, hint string) (err error) {
	switch {
	case *value != "":
	case a.canAsk():
		*value, err = a.ask(ctx, strings.ToUpper(what[:1])+what[1:], suggestion)
	default:
		*value = suggestion
	}
	if err == nil && *value == "" {
		return misuse("the table needs a "+what, hint)
	}
	return err
}
