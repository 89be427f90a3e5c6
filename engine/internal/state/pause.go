package state

import (
	"context"
	"time"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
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
	d, pauses := s.Dialect, s.Pauses
	if !pauses.Exists {
		long := sqlgen.Varchar(d, 0)
		pauses.Columns = append(ownerColumns(d),
			schema.Column{Name: "actor", Type: long}, schema.Column{Name: "reason", Type: long, Nullable: true}, schema.Column{Name: "paused_at", Type: instantType(d)})
		if _, err := c.Exec(ctx, nil, d.Serially(d.CreateTable(pauses, []string{"table_name", "target_table"}))...); err != nil {
			return err
		}
		if _, hasLogins := d.(sqlgen.Granting); hasLogins {
			// A scheduler's login is seldom the person's own, and SQL Server would not even show it this table.
			// Whoever may not grant can still pause their own loads.
			_, _ = c.Exec(ctx, nil, "GRANT SELECT ON "+s.name(pauses)+" TO PUBLIC")
		}
	}
	values := s.Owner().With(sqlgen.Bindings{sqlgen.Actor: sqlgen.Text(actor()), sqlgen.Reason: sqlgen.Optional(reason)})
	entry := append(owner(), bind("actor", sqlgen.Actor), bind("reason", sqlgen.Reason), setting{"paused_at", d.Now()})
	_, err := c.Exec(ctx, values, d.Begin(), s.endPause(), insert(s.name(pauses), entry), d.Commit())
	return err
}

// Resume ends a pause, if there is one.
func (s Store) Resume(ctx context.Context, c *conn.Writer) (err error) {
	if s.Pauses.Exists {
		_, err = c.Exec(ctx, s.Owner(), s.endPause())
	}
	return err
}

func (s Store) endPause() string { return "DELETE FROM " + s.name(s.Pauses) + sqlgen.Where(ownRows) }
