// Package grant works out the least that a login needs in order to run some loads. It opens no table,
// since the login may not be allowed to yet, and goes by the configuration and by what the catalogs show.
package grant

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// Script is the grants in one database.
type Script struct {
	// Source is the name of one of the profile's sources, or empty for its own database.
	Source, Location string
	Text             string
}

// Scripts writes the grants for some tables: those in the target's database, and then those in each
// source's. An empty login means whoever each connection signs in as.
func Scripts(ctx context.Context, r *table.Registry, names []string, login string) (scripts []Script, err error) {
	g := &survey{Registry: r}
	defer g.release()
	target, err := g.database(ctx, "")
	if err != nil {
		return nil, err
	}
	target.needs.Loads = !r.Profile.ReadOnly
	if err := g.addState(ctx, target); err != nil {
		return nil, err
	}
	for _, name := range names {
		t, err := r.Find(name)
		if err == nil {
			err = g.addTable(ctx, target, t)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, d := range g.databases {
		scripts = append(scripts, Script{Source: d.Pool.Name, Location: d.Pool.Connector.Location(), Text: d.script(login)})
	}
	return scripts, nil
}

// survey collects what the tables need, database by database.
type survey struct {
	*table.Registry
	databases []*database
	// stateSchema stands for the tables that a run creates beside the state.
	stateSchema schema.Table
}

func (g *survey) database(ctx context.Context, from string) (*database, error) {
	if i := slices.IndexFunc(g.databases, func(d *database) bool { return strings.EqualFold(d.Pool.Name, from) }); i >= 0 {
		return g.databases[i], nil
	}
	c, err := g.Pools.Reader(ctx, from)
	if err != nil {
		return nil, err
	}
	g.databases = append(g.databases, &database{Reader: c})
	return g.databases[len(g.databases)-1], nil
}

func (g *survey) release() {
	for _, d := range g.databases {
		d.Release()
	}
}

const mayWrite = sqlgen.MaySelect | sqlgen.MayInsert | sqlgen.MayUpdate

func (g *survey) addState(ctx context.Context, target *database) error {
	tables, err := target.Tables(ctx, state.Names(g.Profile)...)
	if err != nil {
		return err
	}
	g.stateSchema = schema.Table{Name: tables[0].Name, SchemaMissing: tables[0].SchemaMissing}
	for _, t := range tables {
		switch {
		case !config.IsStateTable(t.Name):
			target.write(sqlgen.Need{Table: existing(t), Privileges: mayWrite})
		case strings.HasSuffix(strings.ToLower(t.Name.Table), config.PausesTable):
			if t.Exists {
				target.write(sqlgen.Need{Table: t, Privileges: sqlgen.MaySelect | sqlgen.MayInsert | sqlgen.MayDelete})
			}
		case t.Exists && strings.EqualFold(t.Name.Table, config.VersionTable):
			target.add(sqlgen.Need{Table: t, Privileges: sqlgen.MaySelect})
		default:
			target.write(sqlgen.Need{Table: t, Privileges: mayWrite})
		}
	}
	return nil
}

// existing is for a table that must be there, though a login without grants may not be shown it.
func existing(t schema.Table) schema.Table {
	t.Exists, t.SchemaMissing = true, false
	return t
}

func (g *survey) addTable(ctx context.Context, target *database, t config.Table) error {
	source, err := g.database(ctx, t.From)
	if err != nil {
		return err
	}
	read, err := source.Tables(ctx, t.SourceName())
	if err != nil {
		return err
	}
	names, sides := []schema.Name{config.Name(t.Target), config.Name(cmp.Or(t.Staging, t.Target))}, state.SideTables(t)
	for _, side := range sides {
		names = append(names, state.Name(g.Profile, side))
	}
	written, err := target.Tables(ctx, names...)
	if err != nil {
		return err
	}
	if t.Query == "" {
		source.add(sqlgen.Need{Table: existing(read[0]), Privileges: sqlgen.MaySelect, Columns: columnsRead(t, read[0])})
	}
	if len(t.BeforeSQL)+len(t.AfterSQL) > 0 {
		target.notes = append(target.notes, "Grant also what the before_sql and after_sql of "+t.Name+" need.")
	}
	mark, _ := read[0].Column(t.Watermark)
	source.needs.Watches = source.needs.Watches || t.Incremental() && mark.Type.Kind != schema.RowVersion
	if t.NamesTables() {
		source.notes = append(source.notes, "The SQL of "+t.Name+" may read other tables. Grant SELECT on those too.")
	}
	target.write(targetNeed(t, read[0], written[0]))
	for i, side := range sides {
		target.write(sqlgen.Need{Table: written[len(names)-len(sides)+i], Privileges: sideNeeds(side)})
	}
	if t.Staging != "" && target.needs.Loads {
		target.add(sqlgen.Need{Table: written[1], Privileges: sqlgen.MayInsert | sqlgen.MayTruncate})
	}
	if t.From != "" && !g.Profile.NoBulkCopy && target.needs.Loads {
		if target.needs.Copies = true; target.Dialect.Traits().TempsApart {
			target.add(sqlgen.Need{Table: g.stateSchema, Privileges: sqlgen.MaySelect | sqlgen.MayInsert})
		}
	}
	return nil
}

// sideNeeds gives the privileges on one of state.SideTables. A journal is dropped and made again when the target's columns change.
func sideNeeds(side string) sqlgen.Privileges {
	switch side {
	case config.DeleteChecksTable:
		return sqlgen.MaySelect | sqlgen.MayInsert
	case config.RejectsTable:
		return mayWrite | sqlgen.MayDelete
	default:
		return sqlgen.MaySelect | sqlgen.MayInsert | sqlgen.MayDelete
	}
}

// columnsRead is nil unless the configuration leaves some out, and names them outside SQL.
func columnsRead(t config.Table, source schema.Table) (columns []string) {
	if !t.ListsColumns() && len(t.Exclude) == 0 || t.OwnSQL() != "" {
		return nil
	}
	var names []string
	if !t.ListsColumns() {
		names = slices.DeleteFunc(source.ColumnNames(), func(name string) bool { return schema.Find(t.Exclude, name, schema.Unquote) >= 0 })
	}
	names = slices.Concat(names, sqlgen.Each(t.Columns, func(c config.Column) string { return cmp.Or(c.From, c.Name) }), t.Key, []string{t.Watermark})
	for _, name := range names {
		if column, found := source.Column(name); found && !slices.Contains(columns, column.Name) {
			columns = append(columns, column.Name)
		}
	}
	return columns
}

func targetNeed(t config.Table, source, target schema.Table) sqlgen.Need {
	n := sqlgen.Need{Table: target, Privileges: mayWrite}
	if t.Replaces() {
		n.Privileges &^= sqlgen.MayUpdate
	}
	// Where two versions cannot start together, one that lasted no time may have to go. An undo removes what a run inserted.
	if t.RemovesRows() || t.Journal > 0 || t.SCD2 != nil && slices.ContainsFunc(target.Indexes, func(index schema.Index) bool { return index.Unique }) {
		n.Privileges |= sqlgen.MayDelete
	}
	own := append(sqlgen.Each(t.Stamps(), func(s config.Stamp) string { return s.Name }), t.Deletes.TargetFlag)
	if t.OnNewColumn == config.AddNewColumn || slices.ContainsFunc(sqlgen.NonEmpty(own), func(name string) bool {
		_, found := target.Column(name)
		return !found
	}) {
		n.Privileges |= sqlgen.MayAlter
	}
	loaded := sqlgen.Each(t.Columns, func(c config.Column) string { return schema.Unquote(c.Name) })
	if !t.ListsColumns() {
		loaded = append(loaded, source.ColumnNames()...)
	}
	for _, column := range target.Columns {
		// A source that is not shown may have any column.
		isLoaded := !t.ListsColumns() && len(source.Columns) == 0 || schema.Find(loaded, column.Name, func(name string) string { return name }) >= 0
		if column.Identity && isLoaded {
			n.Privileges |= sqlgen.MaySetIdentity
		}
		if column.Sequence != "" && !isLoaded {
			n.Sequences = append(n.Sequences, column.Sequence)
		}
	}
	return n
}
