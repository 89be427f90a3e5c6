package inspect

import (
	"context"
	"slices"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// This file holds the questions that come before a table is registered. In each, from names one of
// the profile's sources, or is empty for its own database.

// Relations lists a database's tables and views, apart from Tidemark's own.
func Relations(ctx context.Context, r *table.Registry, from string) ([]schema.Relation, error) {
	return table.WithConn(ctx, r, from, func(c *conn.Reader) ([]schema.Relation, error) {
		relations, err := c.Relations(ctx)
		return slices.DeleteFunc(relations, func(r schema.Relation) bool { return config.IsStateTable(r.Name) }), err
	})
}

// ControlRows lists the adopted control table, or nothing if the profile has none.
func ControlRows(ctx context.Context, r *table.Registry) ([]state.ControlRow, error) {
	if r.Profile.Control == nil {
		return nil, nil
	}
	return table.WithConn(ctx, r, "", func(c *conn.Reader) ([]state.ControlRow, error) {
		tables, err := state.ReadTables(ctx, c, r.Profile)
		if err != nil {
			return nil, err
		}
		return tables.Control.Rows(ctx, c)
	})
}
