package main

import (
	"context"
	"fmt"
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
	all, repair, dryRun bool
	limit               int
}

func (a *app) verifyCommand() *cobra.Command {
	options := verifyOptions{limit: 20}
	cmd := &cobra.Command{
		Use:   "verify TABLE... | --all",
		Short: "Compare source and target row by row, and mend what differs",
		Long: `Compare source and target row by row. Pending rows are not differences. It exits with 4 if differences remain.

--repair takes one table. It asks first, mends only the rows that differ, and then compares again. It keeps rows
that are in the target alone, unless --delete-extra is given.`,
		Example: `  tidemark verify vendas
  tidemark verify --all
  tidemark verify vendas --repair --delete-extra`,
		Args:              arguments(0, unlimited),
		ValidArgsFunction: a.completeTables,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if err := options.check(args); err != nil {
				return err
			}
			if options.repair && !options.dryRun {
				if err := a.requireAnswer("repair"); err != nil {
					return err
				}
			}
			return a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) { return a.verify(ctx, p, table, options) })
		}),
	}
	cmd.Flags().BoolVar(&options.all, "all", false, "compare every table of the profile")
	cmd.Flags().BoolVar(&options.repair, "repair", false, "load the missing and different rows")
	cmd.Flags().BoolVar(&options.DeleteExtra, "delete-extra", false, "also remove target rows whose key is not in the source")
	massDeleteFlag(cmd, &options.AllowMassDelete)
	reasonFlag(cmd, &options.Reason)
	dryRunFlag(cmd, &options.dryRun)
	countFlag(cmd, &options.limit, "limit", 1, "list at most `N` keys of each kind of difference")
	return cmd
}

func (o verifyOptions) check(tables []string) error {
	if err := namedOrAll("verify", tables, o.all); err != nil {
		return err
	}
	switch {
	case o.repair && len(tables) != 1:
		return misuse("a repair takes one table", "Name just one, as in `tidemark verify vendas --repair`.")
	case !o.repair && (o.dryRun || o.RepairOptions != engine.RepairOptions{}):
		return misuse("--delete-extra, --allow-mass-delete, --reason and --dry-run belong to a repair", "Add --repair.")
	}
	return nil
}

func (a *app) verify(ctx context.Context, p *project, table string, options verifyOptions) (tableReport, error) {
	if options.dryRun {
		plan, err := p.PlanRepair(ctx, table, options.RepairOptions)
		if err != nil {
			return nil, err
		}
		return a.showPlan(plan), nil
	}
	found, err := p.Verify(ctx, table, options.limit)
	if err != nil {
		return nil, err
	}
	if len(a.report.Tables) > 0 {
		a.say("")
	}
	a.printVerification(table, found)
	result := newVerifyReport(table, found)
	if options.repair && (found.Missing+found.Different > 0 || found.Extra > 0 && options.DeleteExtra) {
		result, found = a.repair(ctx, p, table, found, options)
	}
	switch {
	case result.Error != nil:
	case found.Repeated > 0:
		a.say("No repair can choose among the rows of a repeated key. Delete the copies, and add the unique index that `tidemark doctor %s` gives.", table)
	case found.Missing+found.Different > 0 && options.repair:
		a.say("The repair could not mend these. `tidemark why %s KEY` explains one.", table)
	case found.LoadMends:
		a.say("The next load mends them: `tidemark run %s`.", table)
	case found.Missing+found.Different > 0:
		a.say("Mend them with `tidemark verify %s --repair`.", table)
	case found.Extra > 0:
		a.say("Extra rows may be an archive or another feed. To remove them, use --repair --delete-extra.")
	}
	return result, nil
}

// repair reports the differences that are last known, which after a failure are those found before.
func (a *app) repair(ctx context.Context, p *project, table string, found engine.Verification, options verifyOptions) (*verifyReport, engine.Verification) {
	repaired, err := a.runRepair(ctx, p, table, options.RepairOptions)
	if err == nil {
		var remaining engine.Verification
		if remaining, err = p.Verify(ctx, table, options.limit); err == nil {
			found = remaining
			a.say("")
			a.printVerification(table, found)
		}
	}
	result := newVerifyReport(table, found)
	result.Error = newFailure(err)
	if repaired != nil {
		result.Repair, result.Warnings = &repaired.runFields, distinct(result.Warnings, repaired.Warnings)
	}
	return result, found
}

func (a *app) runRepair(ctx context.Context, p *project, table string, options engine.RepairOptions) (*runReport, error) {
	plan, err := p.PlanRepair(ctx, table, options)
	if err != nil {
		return nil, err
	}
	a.say("")
	if err := a.confirm(ctx, p, plan, human.Plural(plan.Rows, "row")+" of the target to change"); err != nil {
		return nil, err
	}
	a.log.Start(table)
	run, err := p.Run(ctx, plan, func(event engine.Event) { a.log.Progress(table, event) })
	a.log.End(table)
	result := newRunReport(table, run, err)
	a.say("%s: repair %s", table, result.summary())
	return result, err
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

func (a *app) printVerification(table string, v engine.Verification) {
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
	a.say("%s: %s", table, verdict)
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
