package inspect

import (
	"context"
	"slices"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// Version is one of the rows that a key has had in a target that keeps versions.
type Version struct {
	From, To string
	Current  bool
	Cells    db.Row
}

// mostVersions is how many of a key's newest versions are listed.
const mostVersions = 100

// versionsOf lists a key's versions, newest first.
func versionsOf(ctx context.Context, t *table.Table, key sqlgen.Bindings) (versions []Version, err error) {
	m := t.Mapping
	if m.IsCurrent() == "" || !m.TargetTable.Exists {
		return nil, nil
	}
	var v Version
	from, to := m.Stamped(config.ValidFrom), m.Stamped(config.ValidTo)
	period := db.Result{db.TextOf(from, &v.From), db.TextOf(to, &v.To), db.BoolOf(sqlgen.Flag(m.IsCurrent()), &v.Current)}
	query := sqlgen.Select(append(period.Columns(), sqlgen.Each(m.KeysFirst(), m.Stored)...), m.TargetName()+" AS t", targetKeyIs(m)) + "\nORDER BY 3 DESC, 1 DESC, 2 DESC"
	err = t.Conn.Each(ctx, key, m.Target.Page(query, 0, mostVersions), func(row db.Row) error {
		period.Read(row)
		v.Cells = slices.Clone(row[len(period):])
		versions = append(versions, v)
		return nil
	})
	return versions, err
}

// withVersions says of each pending row whether it opens a version, and whether it closes one.
func withVersions(each func(compare.Row) error) func(compare.Row) error {
	return func(row compare.Row) error {
		replaces := row.Action == sqlgen.Update && row.Start != ""
		row.Opens, row.Closes = replaces || row.Action == sqlgen.Insert, replaces || row.Action == sqlgen.Delete
		return each(row)
	}
}
