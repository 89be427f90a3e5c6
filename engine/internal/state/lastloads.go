package state

import (
	"context"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// LastLoads says, in one query, how the last load of each of some tables has ended. It leaves out those that have had none.
func (t Tables) LastLoads(ctx context.Context, c *conn.Reader, tables []config.Table) (map[string]Outcome, error) {
	if !t.Exist() || len(tables) == 0 {
		return nil, nil
	}
	targets := map[string]schema.Name{}
	for _, table := range tables {
		targets[table.Name] = config.Name(table.Target)
	}
	same := func(alias string) string {
		return alias + ".table_name = s.table_name AND " + alias + ".target_table = s.target_table"
	}
	last := sqlgen.Subquery(sqlgen.SelectOne("MAX(l.run_id)", t.name(t.Runs)+" AS l", same("l"), "l.kind = 'load'"))
	names := sqlgen.Each(tables, func(table config.Table) string { return t.Dialect.Literal(table.Name) })
	query := sqlgen.Select([]string{"s.table_name", "s.target_table", "r.status"}, t.name(t.State)+" AS s\nJOIN "+t.name(t.Runs)+" AS r ON "+same("r"),
		"s.table_name IN ("+sqlgen.List(names)+")", "r.run_id = "+last) + "\nORDER BY r.started_at"
	outcomes := map[string]Outcome{}
	return outcomes, c.Each(ctx, nil, query, func(row db.Row) error {
		// The state also remembers the targets that a table had before.
		if target, logged := targets[row.Text(0)], config.Name(row.Text(1)); strings.EqualFold(target.Table, logged.Table) &&
			(target.Schema == "" || logged.Schema == "" || strings.EqualFold(target.Schema, logged.Schema)) {
			outcomes[row.Text(0)] = Outcome(row.Text(2))
		}
		return nil
	})
}
