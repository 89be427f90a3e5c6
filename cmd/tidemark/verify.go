package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
)

type verifyReport struct {
	entry
	InStep      bool         `json:"in_step"`
	Missing     int64        `json:"missing"`
	Different   int64        `json:"different"`
	Extra       int64        `json:"extra"`
	Repeated    int64        `json:"repeated"`
	Pending     int64        `json:"pending"`
	Checks      []check      `json:"checks"`
	Differences []difference `json:"differences"`
	Notes       []string     `json:"notes"`
	Repair      *runFields   `json:"repair,omitempty"`
}

type check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
}

type difference struct {
	Mismatch engine.Mismatch `json:"mismatch"`
	Key      cells           `json:"key"`
	Columns  []string        `json:"columns"`
}

type verifyOptions struct {
	engine.RepairOptions
	repair, dryRun bool
	limit          int
}

func (a *app) verifyCommand() *cobra.Command {
	options := verifyOptions{limit: 20}
	cmd := a.selecting(&cobra.Command{
		Use:   "verify TABLE... | --all",
		Short: "Compare source and target row by row, and mend what differs",
		Long: `Compare source and target row by row. Pending rows are not differences. It exits with 4 if differences remain.

--repair asks once for all the tables, mends only the rows that differ, and then compares again. It keeps rows
that are in the target alone, unless --delete-extra is given.`,
		Example: `  tidemark verify vendas
  tidemark verify --all
  tidemark verify vendas --repair --delete-extra`,
		RunE: a.onChosen(func(ctx context.Context, args []string) error {
			if !options.repair && (options.dryRun || options.RepairOptions != engine.RepairOptions{}) {
				return misuse("--delete-extra, --allow-mass-delete, --reason and --dry-run belong to a repair", "Add --repair.")
			}
			if options.repair && !options.dryRun {
				if err := a.requireAnswer("repair"); err != nil {
					return err
				}
			}
			return a.onProject(ctx, args, func(p *project) error {
				v := &verifying{app: a, project: p, options: options, found: map[string]*verified{}}
				if options.dryRun {
					a.showPlans(v.planRepairs(ctx, p.tables))
					return nil
				}
				return v.verify(ctx)
			})
		}),
	})
	cmd.Flags().BoolVar(&options.repair, "repair", false, "load the missing and different rows")
	cmd.Flags().BoolVar(&options.DeleteExtra, "delete-extra", false, "also remove target rows whose key is not in the source")
	massDeleteFlag(cmd, &options.AllowMassDelete)
	reasonFlag(cmd, &options.Reason)
	dryRunFlag(cmd, &options.dryRun)
	countFlag(cmd, &options.limit, "limit", 1, "list at most `N` keys of each kind of difference")
	return cmd
}

// verifying is one verify command at work.
type verifying struct {
	*app
	project *project
	options verifyOptions
	found   map[string]*verified
}

// verified is what was last known of a table, which after a failure is what was found before.
type verified struct {
	engine.Verification
	compared bool
	repair   *runReport
	failure  *failure
}

func (v *verifying) verify(ctx context.Context) (err error) {
	var differing []string
	for _, table := range v.project.tables {
		v.found[table] = new(verified)
		if found := v.compare(ctx, table); found.Missing+found.Different > 0 || found.Extra > 0 && v.options.DeleteExtra {
			differing = append(differing, table)
		}
		if ctx.Err() != nil {
			break
		}
	}
	if v.options.repair && differing != nil && ctx.Err() == nil {
		err = v.repair(ctx, differing)
	}
	for _, table := range v.project.tables[:len(v.found)] {
		v.add(v.found[table].report(table))
		if advice := v.found[table].advice(table, v.options.repair); advice != "" {
			v.say("%s", advice)
		}
	}
	if len(v.found) > 1 {
		inStep := trues(mapped(v.report.Tables, func(t tableReport) bool { return t.common().outcome == exitOK && t.common().Error == nil })...)
		v.say("%s: %d in step", human.Plural(len(v.project.tables), "table"), inStep)
	}
	if slices.ContainsFunc(differing, func(table string) bool { return v.found[table].repair != nil && v.found[table].repair.ID != 0 }) {
		v.report.wrote()
	}
	if len(v.found) < len(v.project.tables) {
		return ctx.Err()
	}
	return err
}

func (v *verifying) compare(ctx context.Context, table string) engine.Verification {
	found, err := v.project.Verify(ctx, table, v.options.limit)
	if v.found[table].failure = newFailure(err); err == nil {
		v.found[table].Verification, v.found[table].compared = found, true
		v.printVerification(table, found, len(v.project.tables) > 1)
	}
	return found
}

func (v *verifying) planRepairs(ctx context.Context, tables []string) []engine.Planned {
	return v.project.PlanAll(ctx, tables, engine.Request{Kind: engine.KindRepair, Repair: v.options.RepairOptions})
}

func (v *verifying) repair(ctx context.Context, tables []string) error {
	set := v.planRepairs(ctx, tables)
	v.say("")
	if err := v.confirm(ctx, v.project, set); err != nil && len(set) > 1 {
		return err
	} else if err != nil {
		v.found[tables[0]].failure = newFailure(err)
		return nil
	}
	var mended []string
	v.runAll(ctx, v.project, jobsOf(set), runOptions{}, func(run *runReport) {
		v.say("%s: repair %s", run.Table, run.summary())
		if v.found[run.Table].repair, v.found[run.Table].failure = run, run.Error; run.Status == engine.OK {
			mended = append(mended, run.Table)
		}
	})
	v.say("")
	// A table may read the target of a parent that has just changed.
	for _, t := range v.project.profile.Tables {
		changed := slices.ContainsFunc(append([]string{t.Name}, t.DependsOn...), func(name string) bool { return slices.Contains(mended, name) })
		if found := v.found[t.Name]; changed && found != nil && found.failure == nil {
			v.compare(ctx, t.Name)
		}
	}
	return nil
}

func (v *verified) advice(table string, repairing bool) string {
	switch {
	case v.failure != nil:
		return ""
	case v.Repeated > 0:
		return fmt.Sprintf("No repair can choose among the rows of a repeated key. Delete the copies, and add the unique index that `tidemark doctor %s` gives.", table)
	case v.Missing+v.Different > 0 && repairing && v.repair != nil && v.repair.Status == engine.OK:
		return fmt.Sprintf("The repair could not mend these. `tidemark why %s KEY` explains one.", table)
	case v.LoadMends:
		return fmt.Sprintf("The next load mends them: `tidemark run %s`.", table)
	case v.Missing+v.Different > 0:
		return fmt.Sprintf("Mend them with `tidemark verify %s --repair`.", table)
	case v.Extra > 0:
		return fmt.Sprintf("Extra rows may be an archive or another feed. To remove them, use `tidemark verify %s --repair --delete-extra`.", table)
	}
	return ""
}

func (v *verified) report(table string) tableReport {
	if !v.compared {
		return &entry{Table: table, Warnings: []string{}, Error: v.failure}
	}
	result := newVerifyReport(table, v.Verification)
	if result.Error = v.failure; v.repair != nil {
		result.Repair, result.Warnings = &v.repair.runFields, distinct(result.Warnings, v.repair.Warnings)
	}
	return result
}

func newVerifyReport(table string, v engine.Verification) *verifyReport {
	key := mapped(v.Key, func(name string) engine.Heading { return engine.Heading{Name: name} })
	result := &verifyReport{
		entry: newEntry(table, v.Warnings), InStep: v.InStep(),
		Missing: v.Missing, Different: v.Different, Extra: v.Extra, Repeated: v.Repeated, Pending: v.Pending, Notes: list(v.Notes),
		Checks: mapped(v.Checks, func(c engine.Check) check { return check{c.Name, c.Passed, c.Detail} }),
		Differences: mapped(v.Differences, func(d engine.Difference) difference {
			return difference{d.Mismatch, newCells(key, d.Key), list(d.Columns)}
		}),
	}
	if !v.InStep() {
		result.outcome = exitDiffers
	}
	return result
}

// printVerification gives one line to a table of a set that is in step.
func (a *app) printVerification(table string, v engine.Verification, inSet bool) {
	verdict := "in step"
	if !v.InStep() {
		verdict = fmt.Sprintf("%s missing, %s different, %s extra", display.Number(v.Missing), display.Number(v.Different), display.Number(v.Extra))
	}
	if v.Repeated > 0 {
		verdict += ", " + display.Number(v.Repeated) + " repeated"
	}
	if v.Pending > 0 {
		verdict += "; " + human.Plural(v.Pending, "row") + " pending"
	}
	if a.say("%s: %s", table, verdict); inSet && v.InStep() {
		return
	}
	for _, c := range v.Checks {
		passed := "no "
		if c.Passed {
			passed = "yes"
		}
		a.say("  %s  %s", passed, strings.TrimSuffix(c.Name+": "+c.Detail, ": "))
	}
	for _, note := range v.Notes {
		a.say("  %s", note)
	}
	if len(v.Differences) == 0 {
		return
	}
	a.say("")
	columns := append(append(display.Left("ROW IS"), display.Left(v.Key...)...), display.Left("IN COLUMNS")...)
	display.Table(a.out(), columns, mapped(v.Differences, func(d engine.Difference) []string {
		return append(append([]string{string(d.Mismatch)}, mapped(d.Key, cellText)...), strings.Join(d.Columns, ", "))
	}))
	if all := v.Missing + v.Different + v.Extra + v.Repeated; all > int64(len(v.Differences)) {
		a.say("%d of %s are listed. See --limit.", len(v.Differences), display.Number(all))
	}
}
