package load

import (
	"context"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/table"
)

// RepairOptions shape a repair.
type RepairOptions struct {
	DeleteExtra     bool
	AllowMassDelete bool
	Reason          string
}

// Repair plans to mend the differences that lie behind the watermark.
func Repair(ctx context.Context, r *table.Registry, name string, o RepairOptions) (*Plan, error) {
	return planner(r, name, table.With, func(ctx context.Context, t *table.Table) (*Plan, error) {
		// A load refuses a target that was emptied, but a repair is the way to fill it again.
		if refusal := t.Assessment.Refusal; refusal != nil && refusal != t.Start.Emptied {
			return nil, refusal
		}
		if t.Config.Replaces() {
			return nil, problem.NotApplicable("a repair does not apply to %s, which has `mode: replace` and so no key", name).
				Advise("%s makes the target a copy of the source.", problem.Run.For(name))
		}
		if others := t.Mapping.Indistinct(); o.DeleteExtra && others != "" {
			return nil, problem.Misuse("the target %s is also loaded by %s, whose rows cannot be told from the extra rows of %s", t.Config.Target, others, name).
				Advise("%s", mapping.MarkRowsHint)
		}
		return request{
			kind: plan.Repair, method: capture.Everything{DeleteExtra: o.DeleteExtra}, reason: o.Reason, allowMassDelete: o.AllowMassDelete,
		}.plan(ctx, r, t)
	})(ctx)
}
