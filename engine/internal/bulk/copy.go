// Package bulk copies rows from one database into another, reading and writing at once.
package bulk

import (
	"context"
	"errors"
	"strings"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// Copy brings the rows of a query on the source into a table of the target's database.
type Copy struct {
	// Query is in the Source dialect, and yields the Fields.
	Source sqlgen.Syntax
	Query  string
	Fields []mapping.Field
	Into   db.Destination
	// Slices is set if Query is sent for a part of its range at a time.
	Slices *Slices
}

// Run returns the number of rows that the target took. progress is told how many have been read.
func (c *Copy) Run(ctx context.Context, source *conn.Reader, target *conn.Writer, values sqlgen.Bindings, progress func(rows int64)) (rows int64, err error) {
	if c.Slices != nil {
		values = values.With(c.Slices.Whole)
	}
	query := sqlgen.Comment("Bulk-copied into "+c.Into.Table) + "\n" + c.Query + ";"
	s := stream{Target: target.Conn, Fields: c.Fields, Into: c.Into, Progress: progress}
	s.send = func(ctx context.Context, read func(db.Statement) error) error {
		return c.Slices.each(ctx, source, values, func(values sqlgen.Bindings) error {
			statement, err := values.Statement(c.Source, c.Query)
			if err != nil {
				return err
			}
			return source.Pool.Traced(source.Shown(values, query), func() error { return read(statement) })
		})
	}
	// Each raw export is a whole stream, so several cannot be joined.
	if from, to := source.Raw(), target.Raw(); from != nil && to != nil && c.Slices == nil {
		rows, err = s.raw(ctx, from, to)
	} else {
		rows, err = s.decoded(ctx, source.Source)
	}
	source.Broken = source.Broken || err != nil
	if refusal, ok := errors.AsType[*db.Error](err); ok && refusal.Character != "" {
		err = c.nameRow(ctx, source, values, refusal)
	}
	return rows, err
}

// nameRow reads the rows again, to find one with the character that the target's encoding lacks.
func (c *Copy) nameRow(ctx context.Context, source *conn.Reader, values sqlgen.Bindings, refusal *db.Error) error {
	err := source.Each(ctx, values, c.Query, func(row db.Row) error {
		for i, f := range c.Fields {
			if strings.Contains(row.Text(i), refusal.Character) {
				return problem.Failure("the row with %s has %q in %s, which the target's encoding lacks", keyText(c.Fields, row), refusal.Character, f.Name).
					Because(ErrOverflow).Advise("%s", refusal.Hint)
			}
		}
		return nil
	})
	if errors.Is(err, ErrOverflow) {
		return err
	}
	return refusal
}
