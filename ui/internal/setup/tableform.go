package setup

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/profiles"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/text"
	"tidemark/ui/internal/workspace"
)

const listHeight = 7

// tableForm is a table while the user is asked about it.
type tableForm struct {
	profiles.Table
	workspace *workspace.Workspace
	title     string
	before    profiles.Table
	// done gets the table, and the way back to the form.
	done               func(t profiles.Table, back func())
	suggestion         engine.Suggestion
	isNew, moreOptions bool
	// The form holds these in another shape than the Table does.
	batchRows, onlyOn, every, tags, parents, maxAge, journal string
	missing                                                  bool
	loaded                                                   []string
	modelling                                                modelling
}

// openForm shows a table that is complete. It opens even if the source cannot be read, which may be what needs changing.
func openForm(ws *workspace.Workspace, title string, t profiles.Table, done func(profiles.Table, func())) {
	suggest(ws, title, t, func(s engine.Suggestion, _ error) {
		f := &tableForm{workspace: ws, title: title, done: done, moreOptions: true}
		f.open(t, s)
	})
}

func suggest(ws *workspace.Workspace, title string, t profiles.Table, then func(engine.Suggestion, error)) {
	e := ws.Connection.Engine
	dialog.Await(ws, title, "Reading its columns", func(ctx context.Context) (engine.Suggestion, error) { return e.SuggestFor(ctx, t.Table) }, then)
}

func (f *tableForm) open(t profiles.Table, s engine.Suggestion) {
	f.Table, f.before, f.suggestion = t, t, s
	f.Key, f.modelling = slices.Clone(t.Key), modellingOf(t.Table)
	f.onlyOn, f.tags, f.parents = strings.Join(t.Profiles, ", "), strings.Join(t.Tags, ", "), strings.Join(t.DependsOn, ", ")
	f.every, f.maxAge, f.missing = durationText(t.Deletes.Every), durationText(t.MaxAge), t.Incremental() && t.FollowsMissing()
	if f.journal = durationText(t.Journal); t.BatchRows > 0 {
		f.batchRows = strconv.Itoa(t.BatchRows)
	}
	for _, c := range s.Columns {
		if !hasName(t.Exclude, c.Name) {
			f.loaded = append(f.loaded, c.Name)
		}
	}
	f.ask()
}

func durationText(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return human.Duration(d)
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// columns offers some columns with their types. Those that the table has come first, as it spells them, and so stay as they are.
func (f *tableForm) columns(own, others []string) (offered []huh.Option[string]) {
	var seen []string
	for _, name := range slices.Concat(own, others) {
		if name == "" || slices.Contains(seen, name) || hasName(own, name) && !slices.Contains(own, name) {
			continue
		}
		label := text.Fit(human.Escape(name), max(24, text.Width(name)))
		if i := slices.IndexFunc(f.suggestion.Columns, func(c engine.ColumnInfo) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
			label += " " + human.Escape(f.suggestion.Columns[i].Type)
		}
		seen, offered = append(seen, name), append(offered, huh.NewOption(label, name))
	}
	return offered
}

func (f *tableForm) sourceColumns() (names []string) {
	for _, c := range f.suggestion.Columns {
		names = append(names, c.Name)
	}
	return names
}

// usual is the value of a choice's default: empty, unless the table has spelt it out.
func usual[T ~string](current, spelt T) T {
	if current == spelt {
		return spelt
	}
	return ""
}

func (f *tableForm) ask() {
	all, likely := f.sourceColumns(), f.suggestion.Watermarks
	if len(likely) == 0 {
		likely = all
	}
	keys, watermarks := f.columns(f.before.Key, all), f.columns([]string{f.before.Watermark}, likely)
	unlessMode := func(mode engine.Mode) func() bool { return func() bool { return f.EffectiveMode() != mode } }
	more := func() huh.Field { return yesNo("More options", &f.moreOptions) }
	journal := func() huh.Field {
		return line("Journal", "e.g. 7d of old values, for changes and undo", &f.journal).Validate(interval)
	}
	key := func() huh.Field {
		return huh.NewMultiSelect[string]().Title("Key").Description("The columns that identify a row.").
			Value(&f.Key).Options(slices.Clone(keys)...).Height(min(len(keys)+2, listHeight)).Validate(someKey)
	}
	var first huh.Field = input("Source", "The table or view to read.", &f.Source).Validate(required)
	if f.Query != "" {
		first = queryField(&f.Query)
	}
	if f.isNew {
		first = input("Name", "How commands will call this load.", &f.Name).Validate(f.unused)
	}
	ask(f.workspace, f.title, func() { f.done(f.table(), f.ask) },
		huh.NewGroup(
			first,
			input("Target", "The first load creates it if it is missing.", &f.Target).Validate(required),
			huh.NewSelect[engine.Mode]().Title("Mode").Description(human.Escape(f.suggestion.Why)).Value(&f.Mode).Options(
				huh.NewOption("watermark: read the rows that have changed", usual(f.before.Mode, engine.ModeWatermark)),
				huh.NewOption("compare: no watermark; write the differences", engine.ModeCompare),
				huh.NewOption("replace: no key either; rewrite the target", engine.ModeReplace)),
		),
		huh.NewGroup(
			key(),
			huh.NewSelect[string]().Title("Watermark column").Description("It must grow whenever a row changes. The likeliest is first.").
				Options(watermarks...).Value(&f.Watermark).Height(min(len(watermarks)+2, listHeight)),
			journal(), more(),
		).WithHideFunc(unlessMode(engine.ModeWatermark)),
		huh.NewGroup(key(), journal(), more()).WithHideFunc(unlessMode(engine.ModeCompare)),
		huh.NewGroup(more()).WithHideFunc(unlessMode(engine.ModeReplace)),
		f.options().WithHideFunc(func() bool { return !f.moreOptions }),
		f.modelling.page().WithHideFunc(func() bool { return !f.moreOptions }),
		huh.NewGroup(
			huh.NewMultiSelect[string]().Title("Columns to load").Description("Untick those that must stay out of the target.").
				Value(&f.loaded).Options(f.columns(nil, all)...).Validate(f.includesKey),
		).WithHideFunc(func() bool { return !f.moreOptions || len(all) == 0 }),
	)
}

func (f *tableForm) options() *huh.Group {
	return huh.NewGroup(
		line("Only rows where", "e.g. total > 0", &f.Where),
		line("Look-back", "default: 5m, or 1000 IDs", &f.Lookback),
		line("Time zone", "default: the source server's", &f.Timezone),
		line("Deleted when", "e.g. eliminado = 1", &f.Deletes.When),
		yesNo("Follow hard deletes", &f.missing),
		line("Look for them every", "default: on every run", &f.every).Validate(interval),
		line("Flag in target", "default: the row is removed", &f.Deletes.TargetFlag),
		line("Staging table", "default: private to each run", &f.Staging),
		line("Rows per commit", "default: 100000; Synapse, Fabric: 10000000", &f.batchRows).Validate(rowCount),
		line("Only on profiles", "e.g. dev, prod", &f.onlyOn),
		line("Tags", "e.g. sales, nightly", &f.tags),
		line("Depends on", "tables that are loaded first", &f.parents),
		line("Overdue after", "e.g. 26h without a successful load", &f.maxAge).Validate(interval),
		choice("On a new column", &f.OnNewColumn, huh.NewOption("warn", usual(f.before.OnNewColumn, engine.WarnOnNewColumn)),
			huh.NewOption("add", engine.AddNewColumn), huh.NewOption("fail", engine.FailOnNewColumn)),
		choice("Strategy", &f.Strategy, huh.NewOption("merge", usual(f.before.Strategy, engine.Merge)), huh.NewOption("update and insert", engine.UpdateInsert)),
	)
}

// table is what the form says. What the form does not show, or the user has left alone, is as it was.
func (f *tableForm) table() profiles.Table {
	t := f.Table
	t.Target, t.Staging = t.Expand(t.Target), t.Expand(t.Staging)
	t.BatchRows, _ = strconv.Atoi(strings.TrimSpace(f.batchRows)) // Empty is zero, the default.
	t.Deletes.Every, _ = human.ParseDuration(f.every)
	t.MaxAge, _ = human.ParseDuration(f.maxAge)
	t.Journal, _ = human.ParseDuration(f.journal)
	t.Profiles, t.Tags, t.DependsOn = words(f.onlyOn), words(f.tags), words(f.parents)
	// The other modes follow hard deletes by themselves.
	if t.Incremental() && f.missing != t.FollowsMissing() {
		t.Deletes.Missing = new(f.missing)
	}
	if !t.Incremental() {
		if t.Watermark = ""; !f.before.Incremental() {
			t.Watermark = f.before.Watermark
		}
	}
	if t.Mode == engine.ModeReplace {
		t.Key, t.Journal = nil, 0
	}
	t.Exclude = slices.DeleteFunc(slices.Clone(t.Exclude), func(name string) bool { return hasName(f.loaded, name) })
	for _, name := range f.sourceColumns() {
		if !slices.Contains(f.loaded, name) && !hasName(t.Exclude, name) {
			t.Exclude = append(t.Exclude, name)
		}
	}
	t.Query, t.Where, t.Deletes.When = asWritten(t.Query, f.before.Query), asWritten(t.Where, f.before.Where), asWritten(t.Deletes.When, f.before.Deletes.When)
	f.modelling.applyTo(&t.Table)
	return t
}

// asWritten keeps the layout of SQL that was left alone, since a field of the form does not hold its line breaks or its tabs.
func asWritten(typed, before string) string {
	if slices.Equal(strings.Fields(typed), strings.Fields(before)) {
		return before
	}
	return typed
}

func queryField(query *string) *huh.Text {
	return huh.NewText().Title("Query").Description("One SELECT, in the source's dialect.").Lines(5).CharLimit(0).ExternalEditor(false).Value(query).Validate(required)
}

func words(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func rowCount(typed string) error {
	typed = strings.TrimSpace(typed)
	if n, err := strconv.Atoi(typed); typed != "" && (err != nil || n < 1) {
		return errors.New("type a whole number, such as 50000")
	}
	return nil
}

func interval(typed string) (err error) {
	if strings.TrimSpace(typed) != "" {
		_, err = human.ParseDuration(typed)
	}
	return err
}

func (f *tableForm) includesKey(loaded []string) error {
	for _, column := range f.table().Key {
		if hasName(f.sourceColumns(), column) && !hasName(loaded, column) {
			return errors.New("the key needs " + human.Escape(column))
		}
	}
	return nil
}

func (f *tableForm) unused(name string) error {
	if isRegistered(f.workspace, name) {
		return errors.New("there is a table of that name already")
	}
	return required(name)
}

func someKey(key []string) error {
	if len(key) == 0 {
		return errors.New("pick at least one column with x")
	}
	return nil
}
