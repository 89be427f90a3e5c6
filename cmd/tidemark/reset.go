package main

import (
	"context"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
)

type resetReport struct {
	*runReport
	Reread  int64 `json:"reread"`
	Skipped int64 `json:"skipped"`
}

func (a *app) resetCommand() *cobra.Command {
	var options engine.ResetOptions
	var toRun int
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "reset TABLE --to VALUE | --to-run ID | --full | --undo",
		Short: "Reset the watermark, without touching the target",
		Long: `Reset the watermark, without touching the target. The next run loads from there.
It shows the old and the new watermark, and asks first.`,
		Example: `  tidemark reset vendas --to -3d --reason "late corrections"
  tidemark reset vendas --undo`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeTables),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.ToRun = int64(toRun)
			if trues(options.To != "", toRun != 0, options.Full, options.Undo) != 1 {
				return misuse("reset needs to know where the watermark goes", "Pass exactly one of --to, --to-run, --full and --undo.")
			}
			return a.eachTable(ctx, args, func(p *project, table string) (tableReport, error) {
				plan, err := p.PlanReset(ctx, table, options)
				if err != nil {
					return nil, err
				}
				if dryRun {
					return a.showPlan(plan), nil
				}
				return a.reset(ctx, p, plan)
			})
		}),
	}
	cmd.Flags().StringVar(&options.To, "to", "", "reset to `VALUE`: an ISO date or time, an ID, -3d from the watermark, or now-3d")
	countFlag(cmd, &toRun, "to-run", 1, "reset to where the watermark was before the run with this `ID`")
	cmd.Flags().BoolVar(&options.Full, "full", false, "reset to the beginning, so that the next run reads every row")
	cmd.Flags().BoolVar(&options.Undo, "undo", false, "take back the latest reset, unless a load has followed it")
	reasonFlag(cmd, &options.Reason)
	dryRunFlag(cmd, &dryRun)
	return cmd
}

func dryRunFlag(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "print the SQL instead of running it")
}

func trues(conditions ...bool) (n int) {
	for _, condition := range conditions {
		if condition {
			n++
		}
	}
	return n
}

func (a *app) reset(ctx context.Context, p *project, plan *engine.Plan) (tableReport, error) {
	err := a.confirm(ctx, p, plan, "watermark "+move(plan.Before, plan.After),
		human.Plural(plan.Reread, "row")+" to read again, "+display.Number(plan.Skipped)+" to skip")
	if err != nil {
		return nil, err
	}
	run, err := p.Run(ctx, plan, nil)
	result := &resetReport{newRunReport(plan.Table, run, err), plan.Reread, plan.Skipped}
	if err == nil {
		a.say("%s: watermark %s", plan.Table, move(run.Before, run.After))
	}
	if !a.json {
		result.Warnings = nil // They were shown before the question.
	}
	return result, nil
}
