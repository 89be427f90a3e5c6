package setup

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/profiles"
	"tidemark/ui/internal/text"
)

const listHeight = 7

func (r *registration) ask() {
	var columns, likely, others []huh.Option[string]
	for _, c := range r.suggestion.Columns {
		option := huh.NewOption(text.Fit(human.Escape(c.Name), max(24, text.Width(c.Name)))+" "+human.Escape(c.Type), c.Name)
		columns = append(columns, option)
		if slices.Contains(r.suggestion.Watermarks, c.Name) {
			likely = append(likely, option)
		} else {
			others = append(others, option)
		}
	}
	slices.SortFunc(likely, func(a, b huh.Option[string]) int {
		return slices.Index(r.suggestion.Watermarks, a.Value) - slices.Index(r.suggestion.Watermarks, b.Value)
	})
	if likely == nil {
		likely = others
	}

	brief := func() bool { return !r.moreOptions }
	unlessMode := func(mode engine.Mode) func() bool { return func() bool { return r.Mode != mode } }
	more := func() huh.Field { return yesNo("More options", &r.moreOptions) }
	key := func() huh.Field {
		return huh.NewMultiSelect[string]().Title("Key").Description("The columns that identify a row.").
			Value(&r.Key).Options(slices.Clone(columns)...).Height(min(len(columns)+2, listHeight)).Validate(someKey)
	}
	ask(r.workspace, "Register "+r.Source, r.examine,
		huh.NewGroup(
			input("Name", "How commands will call this load.", &r.Name).Validate(r.unused),
			input("Target", "The first load creates it if it is missing.", &r.Target).Validate(required),
			huh.NewSelect[engine.Mode]().Title("Mode").Value(&r.Mode).Options(
				huh.NewOption("watermark: read the rows that have changed", engine.Mode("")),
				huh.NewOption("compare: no watermark; write the differences", engine.ModeCompare),
				huh.NewOption("replace: no key either; rewrite the target", engine.ModeReplace)),
		),
		huh.NewGroup(
			key(),
			huh.NewSelect[string]().Title("Watermark column").Description("It must grow whenever a row changes. The likeliest is first.").
				Options(likely...).Value(&r.Watermark).Height(min(len(likely)+2, listHeight)),
			more(),
		).WithHideFunc(unlessMode("")),
		huh.NewGroup(key(), more()).WithHideFunc(unlessMode(engine.ModeCompare)),
		huh.NewGroup(more()).WithHideFunc(unlessMode(engine.ModeReplace)),
		huh.NewGroup(
			line("Only rows where", "e.g. total > 0", &r.Where),
			line("Look-back", "default: 5m, or 1000 IDs", &r.Lookback),
			line("Time zone", "default: the source server's", &r.Timezone),
			line("Deleted when", "e.g. eliminado = 1", &r.Deletes.When),
			yesNo("Follow hard deletes", &r.missing),
			line("Look for them every", "default: on every run", &r.every).Validate(interval),
			line("Flag in target", "default: the row is removed", &r.Deletes.TargetFlag),
			line("Staging table", "default: private to each run", &r.Staging),
			line("Rows per commit", "default: 100000; Synapse, Fabric: 10000000", &r.batchRows).Validate(rowCount),
			line("Only on profiles", "e.g. dev, prod", &r.onlyOn),
			choice("On a new column", &r.OnNewColumn,
				huh.NewOption("warn", engine.NewColumnPolicy("")), huh.NewOption("add", engine.AddNewColumn), huh.NewOption("fail", engine.FailOnNewColumn)),
			choice("Strategy", &r.Strategy, huh.NewOption("merge", engine.Strategy("")), huh.NewOption("update and insert", engine.UpdateInsert)),
		).WithHideFunc(brief),
		huh.NewGroup(
			huh.NewMultiSelect[string]().Title("Columns to load").Description("Untick those that must stay out of the target.").
				Value(&r.loaded).Options(slices.Clone(columns)...).Validate(r.includesKey),
		).WithHideFunc(brief),
	)
}

// table is what the form says.
func (r *registration) table() profiles.Table {
	t := profiles.Table{Table: r.Table}
	t.BatchRows, _ = strconv.Atoi(strings.TrimSpace(r.batchRows)) // empty is zero, the default
	t.Deletes.Every, _ = human.ParseDuration(r.every)
	// The other modes follow hard deletes by themselves.
	if t.Incremental() && r.missing {
		t.Deletes.Missing = new(true)
	}
	if !t.Incremental() {
		t.Watermark = ""
	}
	if t.Mode == engine.ModeReplace {
		t.Key = nil
	}
	for name := range strings.SplitSeq(r.onlyOn, ",") {
		if name = strings.TrimSpace(name); name != "" {
			t.Profiles = append(t.Profiles, name)
		}
	}
	if len(r.loaded) < len(r.suggestion.Columns) {
		for _, name := range r.loaded {
			t.Columns = append(t.Columns, engine.Column{Name: name})
		}
	}
	return t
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

func (r *registration) includesKey(loaded []string) error {
	for _, column := range r.table().Key {
		if !slices.Contains(loaded, column) {
			return errors.New("the key needs " + human.Escape(column))
		}
	}
	return nil
}

func (r *registration) unused(name string) error {
	if r.registered(name) {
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
