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
}

// Run returns the number of rows that the target took. progress is told how many have been read.
func (c *Copy) Run(ctx context.Context, source *conn.Reader, target *conn.Writer, values sqlgen.Bindings, progress func(rows int64)) (rows int64, err error) {
	query, err := values.Statement(c.Source, c.Query)
	if err != nil {
		return 0, err
	}
	shown := source.Shown(values, sqlgen.Comment("Bulk-copied into "+c.Into.Table)+"\n"+c.Query+";")
	err = source.Pool.Traced(shown, func() error {
		rows, err = stream{Source: source.Source, Target: target.Conn, Query: query, Fields: c.Fields, Into: c.Into, Progress: progress}.run(ctx)
		return err
	})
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
