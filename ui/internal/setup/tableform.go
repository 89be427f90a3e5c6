package setup

import (
	"errors"
	"slices"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/ui/internal/text"
)

const listHeight = 7

func (r *registration) ask() {
	var columns, likely, others []huh.Option[string]
	for _, c := range r.suggestion.Columns {
		option := huh.NewOption(text.Fit(text.Clean(c.Name), max(24, text.Width(c.Name)))+" "+text.Clean(c.Type), c.Name)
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

	ask(r.desk, "Register "+r.Source, r.examine,
		huh.NewGroup(
			input("Name", "How commands will call this load.", &r.Name).Validate(r.unused),
			input("Target", "The first load creates it if it is missing.", &r.Target).Validate(required),
		),
		huh.NewGroup(
			huh.NewMultiSelect[string]().Title("Key").Description("The columns that identify a row.").
				Value(&r.Key).Options(columns...).Height(min(len(columns)+2, listHeight)).Validate(someKey),
			huh.NewSelect[string]().Title("Watermark column").Description("It must grow whenever a row changes. The likeliest is first.").
				Options(likely...).Value(&r.Watermark).Height(min(len(likely)+2, listHeight)),
			yesNo("More options", &r.moreOptions),
		),
		huh.NewGroup(
			line("Only rows where", "e.g. total > 0", &r.Where),
			line("Look-back", "default: 5m, or 1000 IDs", &r.Lookback),
			line("Time zone", "default: the source server's", &r.Timezone),
			line("Deleted when", "e.g. eliminado = 1", &r.Deletes.When),
			line("Flag in target", "default: the row is removed", &r.Deletes.TargetFlag),
			line("Staging table", "default: private to each run", &r.Staging),
			choice("On a new column", &r.OnNewColumn,
				huh.NewOption("warn", engine.NewColumnPolicy("")), huh.NewOption("add", engine.AddNewColumn), huh.NewOption("fail", engine.FailOnNewColumn)),
			choice("Strategy", &r.Strategy, huh.NewOption("merge", engine.Strategy("")), huh.NewOption("update and insert", engine.UpdateInsert)),
		).WithHideFunc(func() bool { return !r.moreOptions }),
	)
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
