package engine

import (
	"context"
	"fmt"

	"tidemark/engine/internal/sqlgen"
)

// massDeletion returns a warning if the guard would stop a plan that removes so many rows.
func (s *session) massDeletion(ctx context.Context, removals int64) ([]string, error) {
	if removals <= sqlgen.MassDeleteRows {
		return nil, nil
	}
	rows, err := s.target.count(ctx, nil, s.job.CountTarget())
	if err != nil || removals*sqlgen.MassDeleteShare <= rows {
		return nil, err
	}
	return []string{fmt.Sprintf("Removing %d of the target's %d rows is a mass deletion, which needs --allow-mass-delete.", removals, rows)}, nil
}

// warnOfMassDeletion adds the warning of massDeletion to a plan's hazards.
func (s *session) warnOfMassDeletion(ctx context.Context, removals int64) error {
	warnings, err := s.massDeletion(ctx, removals)
	for _, warning := range warnings {
		s.warn(HazardDelete, "%s", warning)
	}
	return err
}

func (s *session) foreseeMassDeletion(ctx context.Context, sc scope) error {
	if s.job.RemoveWhen == "" || !s.state.targetFilled || sc.rows <= sqlgen.MassDeleteRows {
		return nil
	}
	f, err := s.openFeed(ctx, sqlgen.Extract{Window: sc.Window}, sc.values, s.seeks(sc.rows))
	if err != nil {
		return err
	}
	defer f.close(ctx)
	t, err := f.tally(ctx, sqlgen.RowFilter{})
	if err != nil {
		return err
	}
	return s.warnOfMassDeletion(ctx, t.remove.keys)
}
