package load

import (
	"context"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/plan"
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
	return planner(r, name, func(ctx context.Context, t *table.Table) (*Plan, error) {
		// A load refuses a target that was emptied, but a repair is the way to fill it again.
		if t.Assessment.Refusal != nil && t.Stored.TargetHasRows {
			return nil, t.Assessment.Refusal
		}
		return planChanges(ctx, t, request{
			kind: plan.Repair, method: capture.Everything{DeleteExtra: o.DeleteExtra}, reason: o.Reason, allowMassDelete: o.AllowMassDelete,
		})
	})(ctx)
}
