package inspect

import (
	"context"
	"slices"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// History lists a table's runs, newest first. A limit of zero means all of them.
func History(ctx context.Context, t *table.Target, limit int) ([]state.Run, error) {
	runs, err := t.Log().History(ctx, limit)
	var before []state.Run
	if limit > 0 && len(runs) == limit && slices.ContainsFunc(runs, state.Run.MayBeUnusual) {
		before, err = t.Log().Before(ctx, runs[limit-1].ID)
	}
	all := slices.Concat(runs, before)
	for i, run := range runs {
		// The log has the warnings of the plan. These are known only from the counts.
		run.Warnings = slices.Concat(run.Warnings, run.Totals.Warnings())
		runs[i] = run.CompareWith(all[i+1:])
	}
	return runs, err
}

// Failed keeps those of some tables whose last load did not end well: it failed, was stopped or was skipped.
func Failed(ctx context.Context, r *table.Registry, names []string) (failed []string, err error) {
	tables := slices.DeleteFunc(slices.Clone(r.Profile.Tables), func(t config.Table) bool { return !slices.Contains(names, t.Name) })
	outcomes, err := table.WithConn(ctx, r, "", func(c *conn.Reader) (map[string]state.Outcome, error) {
		own, err := state.ReadTables(ctx, c, r.Profile)
		if err != nil {
			return nil, err
		}
		return own.LastLoads(ctx, c, tables)
	})
	for _, name := range names {
		outcome, loaded := outcomes[name]
		if outcome == state.Running && err == nil {
			// Only its lock tells a run that is at work from one that has died.
			outcome, err = table.WithTarget(ctx, r, name, func(t *table.Target) (state.Outcome, error) {
				runs, err := t.Log().History(ctx, 1)
				if len(runs) == 0 {
					return state.Running, err
				}
				return runs[0].Status, err
			})
		}
		if loaded && outcome != state.OK && outcome != state.Running {
			failed = append(failed, name)
		}
	}
	return failed, err
}
