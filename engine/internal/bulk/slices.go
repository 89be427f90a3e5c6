package bulk

import (
	"context"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/sqlgen"
)

// Slices cut the range that a Copy reads into short queries, whose rows go into the same bulk copy.
type Slices struct {
	Rows int
	// End finds the last watermark of the range's first slice, and Bind makes that a value. It finds
	// none if that slice is the last.
	End  string
	Bind func(watermark string) sqlgen.Value
	// Whole binds the range, for a run that has none of its own at the source.
	Whole sqlgen.Bindings
}

// each calls read with the values of each slice. Without Slices there is just one.
func (s *Slices) each(ctx context.Context, source *conn.Reader, rest sqlgen.Bindings, read func(sqlgen.Bindings) error) error {
	for s != nil {
		row, err := source.First(ctx, rest, s.End)
		if err != nil {
			return err
		}
		if row == nil {
			break
		}
		end := s.Bind(row.Text(0))
		if err := read(rest.With(sqlgen.Bindings{sqlgen.RangeTo: end})); err != nil {
			return err
		}
		rest = rest.With(sqlgen.Bindings{sqlgen.RangeFrom: end, sqlgen.FirstRange: sqlgen.Switch(false)})
	}
	return read(rest)
}
