package state

import (
	"context"
	"slices"
	"time"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// This file holds the side table of the tables whose loads are paused. It is apart from the log, so
// that pausing needs no lock and spoils no plan.

// Pause says who holds a table's loads off, and why.
type Pause struct {
	Actor, Reason string
	Since         time.Time
}

// Warning says what the pause means for a table's load.
func (p Pause) Warning(table string) problem.Advice {
	return problem.Say("%s was paused by %s on %s%s. Its loads are skipped until %s.",
		table, p.Actor, p.Since.UTC().Format(time.DateTime+" MST"), sqlgen.If(p.Reason != "", ": "+p.Reason), problem.Resume.For(table))
}

// ReadPause gives nil for a table that is not paused.
func (s Store) ReadPause(ctx context.Context, c *conn.Reader) (*Pause, error) {
	if !s.Pauses.Exists {
		return nil, nil
	}
	var p Pause
	result := db.Result{db.TextOf("actor", &p.Actor), db.TextOf("reason", &p.Reason), instantOf("paused_at", &p.Since)}
	row, err := c.First(ctx, s.Owner(), sqlgen.Select(result.Columns(), s.name(s.Pauses), ownRows))
	if result.Read(row); row == nil {
		return nil, err
	}
	return &p, nil
}

// IsPaused is the condition that the table is paused. The side table must exist.
func (s Store) IsPaused() string { return sqlgen.Exists(s.name(s.Pauses), ownRows) }

// Pause records a pause, in place of any earlier one.
func (s Store) Pause(ctx context.Context, c *conn.Writer, reason string) error {
	for _, step := range s.CreatePauses().Once {
		if _, err := c.Exec(ctx, nil, step.Statements...); err != nil && step.Role != plan.MayFail {
			return err
		}
	}
	values := s.Owner().With(sqlgen.Bindings{sqlgen.Actor: sqlgen.Text(actor()), sqlgen.Reason: sqlgen.Optional(reason)})
	_, err := c.Exec(ctx, values, slices.Concat([]string{s.Dialect.Begin()}, s.PauseStep(sqlgen.Reason.SQL()).Statements, []string{s.Dialect.Commit()})...)
	return err
}

// CreatePauses makes the side table, unless it exists.
func (s Store) CreatePauses() (part plan.Part) {
	d, pauses := s.Dialect, s.Pauses
	if pauses.Exists {
		return part
	}
	long := sqlgen.Varchar(d, 0)
	pauses.Columns = append(ownerColumns(d),
		schema.Column{Name: "actor", Type: long}, schema.Column{Name: "reason", Type: long, Nullable: true}, schema.Column{Name: "paused_at", Type: instantType(d)})
	part.Once = []plan.Step{plan.Bookkeeping("Create the table of pauses", d.Serially(d.CreateTable(pauses, []string{"table_name", "target_table"}))...)}
	if _, hasLogins := d.(sqlgen.Granting); hasLogins {
		// A scheduler's login is seldom the person's own, and SQL Server would not even show it this table.
		// Whoever may not grant can still pause their own loads.
		part.Once = append(part.Once, plan.Bookkeeping("Let every login see a pause", "GRANT SELECT ON "+s.name(pauses)+" TO PUBLIC").As(plan.MayFail))
	}
	return part
}

// PauseStep is Pause as a part of a transaction. The reason is SQL.
func (s Store) PauseStep(reason string) plan.Step {
	entry := append(owner(), bind("actor", sqlgen.Actor), setting{"reason", reason}, setting{"paused_at", s.Dialect.Now()})
	return plan.Bookkeeping("Pause the table", s.endPause(), insert(s.name(s.Pauses), entry))
}

// Resume ends a pause, if there is one.
func (s Store) Resume(ctx context.Context, c *conn.Writer) (err error) {
	if s.Pauses.Exists {
		_, err = c.Exec(ctx, s.Owner(), s.endPause())
	}
	return err
}

func (s Store) endPause() string { return "DELETE FROM " + s.name(s.Pauses) + sqlgen.Where(ownRows) }
