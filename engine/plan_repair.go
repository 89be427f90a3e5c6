package engine

import (
	"context"

	"tidemark/engine/internal/sqlgen"
)

// RepairOptions shape a repair.
type RepairOptions struct {
	// DeleteExtra removes the target's keys that the source lacks, or marks them if the table has a TargetFlag.
	DeleteExtra     bool
	AllowMassDelete bool
	Reason          string
}

// PlanRepair plans to mend the differences that Verify finds. Pending rows and the watermark are
// left to the next load.
func (e *Engine) PlanRepair(ctx context.Context, table string, o RepairOptions) (*Plan, error) {
	return look(ctx, e, table, func(s *session) (*Plan, error) {
		// A repair fills an emptied target, which is the one refusal that it overrules.
		if s.refusal != nil && s.state.targetFilled {
			return nil, s.refusal
		}
		found, err := s.verify(ctx, 0)
		if err != nil {
			return nil, err
		}
		p := s.draft(KindRepair, o.Reason, func(ctx context.Context) (*Plan, error) { return e.PlanRepair(ctx, table, o) })
		w := s.since(s.watermark)
		l := s.load()
		l.Extract = sqlgen.Extract{Window: w.Window, Everything: true}
		l.DeleteExtra, l.AllowMassDelete = o.DeleteExtra && s.targetTable.Exists, o.AllowMassDelete
		p.Rows, p.work.values = found.Missing+found.Different, p.work.values.With(w.values)
		switch extra := counted(found.Extra, "key", "keys"); {
		case found.Extra == 0:
		case !o.DeleteExtra:
			s.warn(HazardData, "The target has %s that the source lacks. Only --delete-extra touches such rows.", extra)
		case s.table.Deletes.TargetFlag != "":
			p.Rows += found.Extra
			s.warn(HazardDelete, "This marks as deleted the rows of %s that the source lacks.", extra)
		default:
			p.Rows += found.Extra
			s.warn(HazardDelete, "This removes the rows of %s that the source lacks.", extra)
			if !o.AllowMassDelete {
				if err := s.warnOfMassDeletion(ctx, found.Extra); err != nil {
					return nil, err
				}
			}
		}
		return s.finish(p, l.Program(), nil), nil
	})
}
