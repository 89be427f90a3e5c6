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
	var many matching
	var offline bool
	cmd := &cobra.Command{
		Use:   "add [NAME]",
		Short: "Register a table or a whole schema, with keys and watermarks taken from the catalog",
		Long: `Register a table, and show doctor's findings. Nothing is written to the database.
With * or ? in --source, it registers every table that matches, and says why it chose as it did.
What is not given comes from the defaults, and then from the catalog. A column that evidently tracks changes
becomes the watermark. Without one the mode is compare, and without a key it is replace. For one table, a
terminal asks and offers the other columns, and --yes also takes an increasing ID.`,
		Example: `  tidemark table add vendas --source origem.vendas --target dw.vendas
  tidemark table add --from erp --source 'sales.*' --target 'dw.{table}' --tags sales
  tidemark table add stock --from erp --source stock --key loja,artigo --watermark alterado
  tidemark table add paises --source origem.paises --mode compare`,
		Args:              arguments(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = a.onConfig(func(ctx context.Context, config *profiles.Config, args []string) error {
		t, _ := withFlags(config.Defaults(), cmd.Flags())
		if t.Name = cmp.Or(args...); !offline {
			return a.addFromCatalog(ctx, config, t, many)
		}
		t.Name = cmp.Or(t.Name, engine.BareName(t.Source))
		if err := config.AddTable(t); err != nil {
			return err
		}
		return a.reportAdded(config, t.Name, nil, true)
	})
	new(tableFlags).declare(cmd)
	cmd.Flags().Lookup("source").Usage += `, or a glob such as 'sales.*'`
	cmd.Flags().Lookup("from").Annotations = map[string][]string{mayBeEmpty: nil} // It takes back a default.
	cmd.Flags().StringSliceVar(&many.exclude, "exclude", nil, "with a glob, leave out the `SOURCES` that match these")
	cmd.Flags().BoolVar(&many.views, "views", false, "with a glob, register views too")
	cmd.Flags().BoolVar(&offline, "offline", false, "do not connect; the source, the target and what the mode needs must all be given")
	return cmd
}

func (a *app) addFromCatalog(ctx context.Context, config *profiles.Config, t profiles.Table, many matching) error {
	profile, err := resolve(ctx, config, cmp.Or(append([]string{a.profileName}, t.Profiles...)...))
	if err != nil {
		return err
	}
	a.report.Profile = profile.Name
	e, err := a.open(profile)
	if err != nil {
		return err
	}
	defer e.Close()
	isGlob := strings.ContainsAny(t.Source, "*?") && !strings.ContainsAny(t.Source, `"[`)
	switch {
	case !isGlob && many.exclude != nil:
		return misuse("--exclude leaves tables out of a glob, and --source is none", "To leave columns out, pass --exclude-columns.")
	case !isGlob:
		return a.addOne(ctx, config, e, t)
	case t.Name != "":
		return misuse("the tables that a glob matches cannot share the name "+t.Name, "Leave the name out: each gets that of its source. Put the glob in quotes.")
	}
	candidates, err := e.Candidates(ctx, t.From)
	if err != nil {
		return err
	}
	sources, notes, err := many.sources(candidates, t.Source)
	if err == nil && len(sources) > 0 {
		err = a.addMatching(ctx, config, e, t, sources)
	}
	a.note(notes...)
	return err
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
	a.say("Added table %s to %s: %s → %s, %s.", t.Name, nearby(config.Path()), sourceOf(t.Table), t.Target, how)
	if !offline {
		result.Findings = mapped(findings, newFinding)
		a.printFindings(t.Name, findings)
	}
	a.offerJournal(t, t.Name)
	a.add(result)
	return nil
}

// offerJournal tells of the journal, which is off unless asked for because it keeps deleted data.
func (a *app) offerJournal(t profiles.Table, selector string) {
	if t.Journal == 0 && t.Mode != engine.ModeReplace {
		a.say("To see later what a run changed, and to undo it, keep a journal: `tidemark table edit %s --journal 7d`.", selector)
	}
}

// addOne completes a table from the catalog, registers it, and shows what doctor says of it.
func (a *app) addOne(ctx context.Context, config *profiles.Config, e *engine.Engine, t profiles.Table) error {
	t.Name = cmp.Or(t.Name, engine.BareName(t.Source))
	if err := a.complete(ctx, e, &t.Table); err != nil {
		return err
	}
	var findings []engine.Finding
	// AddTable refuses a name that is taken, and says so better than doctor could.
	if _, err := config.Table("", t.Name); err != nil {
		if findings, err = e.DoctorUnregistered(ctx, t.Table); err != nil {
			return err
		}
	}
	if err := config.AddTable(t); err != nil {
		return err
	}
	return a.reportAdded(config, t.Name, findings, false)
}

func (a *app) complete(ctx context.Context, e *engine.Engine, t *engine.Table) error {
	if t.Query != "" {
		if err := a.askFor(ctx, &t.Name, "name", "", "Name it, as in `tidemark table add facto_vendas --query ...`."); err != nil {
			return err
		}
	} else if t.Name == "" || t.Source == "" {
		candidates, err := e.Candidates(ctx, t.From)
		if err != nil {
			return err
		}
		if err := a.chooseSource(ctx, candidates, t); err != nil {
			return err
		}
	}
	if err := a.askFor(ctx, &t.Target, "target", e.WithDefaults(*t).Target, ""); err != nil {
		return err
	}
	t.Target, t.Staging = t.Expand(t.Target), t.Expand(t.Staging)
	settled := t.Mode == engine.ModeReplace || len(t.Key) > 0 && (t.Watermark != "" || !t.Incremental())
	if !settled || slices.Contains(t.Inherited, "watermark") {
		suggestion, err := e.SuggestFor(ctx, *t)
		if err != nil {
			return err
		}
		if err := a.chooseColumns(ctx, suggestion, t); err != nil {
			return err
		}
	}
	if proposals, err := e.Propose(ctx, []string{t.Source}, engine.ProposeOptions{Like: *t}); err == nil && t.DependsOn == nil && proposals[0].Table.DependsOn != nil {
		t.DependsOn = proposals[0].Table.DependsOn
		a.note(t.Name + " depends on " + strings.Join(t.DependsOn, ", ") + ", by the foreign keys of its target.")
	}
	return nil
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

// none is the answer that there is no key, or no watermark.
const none = "none"

// chooseColumns settles the key and the watermark, and with them the mode.
func (a *app) chooseColumns(ctx context.Context, s engine.Suggestion, t *engine.Table) error {
	names := mapped(s.Columns, func(c engine.ColumnInfo) string { return c.Name })
	inSource := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, t.Watermark) })
	if slices.Contains(t.Inherited, "watermark") && (!inSource || !t.Incremental()) {
		t.Watermark = ""
	}
	if t.Mode == engine.ModeReplace {
		return nil
	}
	columns := strings.Join(names, ", ")
	if a.canAsk() {
		a.log.Print(a.stderr, "Columns: "+columns)
	}
	if len(t.Key) == 0 {
		if err := a.chooseKey(ctx, s, columns, t); err != nil {
			return err
		}
	}
	if t.Watermark != "" || !t.Incremental() {
		return nil
	}
	return a.chooseWatermark(ctx, s, columns, t)
}

// isOpen reports whether the user has left the mode to be chosen.
func isOpen(t *engine.Table) bool {
	return (t.Mode == "" || slices.Contains(t.Inherited, "mode")) && (t.Watermark == "" || slices.Contains(t.Inherited, "watermark"))
}

func (a *app) chooseKey(ctx context.Context, s engine.Suggestion, columns string, t *engine.Table) error {
	var key string
	suggested := strings.Join(s.Key, ", ")
	if s.Mode == engine.ModeReplace && isOpen(t) {
		suggested = none
		a.note(s.Why + " Without a key, each load replaces the target if it differs.")
	}
	hint := fmt.Sprintf("%s has no primary key or unique index. Pass --mode replace, or --key with some of: %s.", cmp.Or(t.Source, "A query"), columns)
	if err := a.askFor(ctx, &key, "key", suggested, hint); err != nil {
		return err
	}
	switch key {
	case none:
		t.Mode, t.Watermark = engine.ModeReplace, ""
	case suggested:
		t.Key = s.Key
	default:
		t.Key = trimmed(strings.Split(key, ","))
	}
	return nil
}

// chooseWatermark takes only an evident one unasked, because any date or number is a candidate and the wrong one loses rows.
func (a *app) chooseWatermark(ctx context.Context, s engine.Suggestion, columns string, t *engine.Table) error {
	suggested, hint := s.Evident, "No column looks like one. Pass --mode compare, or --watermark with one of: "+columns+"."
	if a.yes {
		suggested = cmp.Or(suggested, s.IncreasingID)
	}
	if len(s.Watermarks) > 0 {
		choices := strings.Join(s.Watermarks, ", ")
		hint = "Pass --watermark with the column that grows whenever a row changes. The likeliest first: " + choices + "."
		a.note("The watermark must grow whenever a row changes, or runs miss that row. The likeliest first: " + choices + ".")
	}
	if suggested == "" && isOpen(t) {
		suggested = none
		a.note("No column evidently tracks changes. Without a watermark, each load compares the whole table.")
	}
	if err := a.askFor(ctx, &t.Watermark, "watermark", suggested, hint); err != nil {
		return err
	}
	if t.Watermark == none {
		t.Mode, t.Watermark = engine.ModeCompare, ""
	}
	return nil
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
