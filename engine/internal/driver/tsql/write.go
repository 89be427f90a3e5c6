package tsql

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// CreateTable gives a warehouse's table no key: there it would not be enforced, and queries that
// trust it return wrong answers.
func (d dialect) CreateTable(t schema.Table, key []string) []string {
	var statements []string
	if t.SchemaMissing {
		statements = append(statements, d.platform.CreateSchema(t.Name.Schema))
	}
	name, options := t.Name.Quoted(d.Quote), ""
	if d.platform == Synapse {
		options = "\n" + d.placement(t.Columns, key)
	}
	if d.warehouse() {
		key = nil
	}
	return append(statements, "IF OBJECT_ID("+d.Literal(name)+") IS NULL\nCREATE TABLE "+name+" "+sqlgen.TableBody(d, t.Columns, key)+options)
}

// IndexTable clusters the rows, so that a key's versions lie together.
func (d dialect) IndexTable(table schema.Name, columns []string) string {
	name := table.Quoted(d.Quote)
	return "IF NOT " + sqlgen.Exists("sys.indexes", "object_id = OBJECT_ID("+d.Literal(name)+")", "index_id > 0") +
		"\nCREATE CLUSTERED INDEX tidemark_by_key ON " + name + " (" + strings.Join(sqlgen.Each(columns, d.Quote), ", ") + ")"
}

// placement hashes on a column of the key, which a MERGE that inserts needs. A columnstore takes no max types.
func (d dialect) placement(columns []schema.Column, key []string) string {
	if len(key) == 0 {
		return "WITH (DISTRIBUTION = ROUND_ROBIN, HEAP)"
	}
	storage := "CLUSTERED COLUMNSTORE INDEX"
	if slices.ContainsFunc(columns, func(c schema.Column) bool { return strings.HasSuffix(c.Type.Native, "(max)") }) {
		storage = "HEAP"
	}
	hashed := key[0]
	if i := slices.IndexFunc(columns, func(c schema.Column) bool { return c.Distributes }); i >= 0 {
		hashed = columns[i].Name
	}
	return "WITH (DISTRIBUTION = HASH(" + d.Quote(hashed) + "), " + storage + ")"
}

// CreateTemp names every collation, since the default here is tempdb's and not the database's. On Fabric
// that one is not even UTF-8.
func (d dialect) CreateTemp(name string, columns []schema.Column) string {
	columns = slices.Clone(columns)
	for i, c := range columns {
		switch {
		case c.Type.CaseInsensitive && d.platform == Fabric:
			columns[i].Type.Collation = cmp.Or(c.Type.Collation, binaryCollation+"_UTF8")
		case c.Type.CaseInsensitive:
			columns[i].Type.Collation = collation(c.Type)
		}
	}
	create := "CREATE TABLE " + d.Temp(name) + " " + sqlgen.TableBody(d, columns, nil)
	switch d.platform {
	case Synapse:
		return create + "\n" + d.placement(columns, nil)
	case Fabric:
		return create + "\nWITH (DISTRIBUTION = ROUND_ROBIN)"
	default:
		return create
	}
}

// DropTemp also serves after a failure, which may have come before the table was created.
func (d dialect) DropTemp(name string) string {
	if d.warehouse() {
		return "IF OBJECT_ID(" + d.Literal("tempdb.."+d.Temp(name)) + ") IS NOT NULL DROP TABLE " + d.Temp(name)
	}
	return "DROP TABLE IF EXISTS " + d.Temp(name)
}

func (d dialect) Prepare(temp, indexColumn string) []string {
	if indexColumn == "" || d.warehouse() {
		return nil
	}
	return []string{"CREATE CLUSTERED INDEX by_mark ON " + d.Temp(temp) + " (" + indexColumn + ")"}
}

func (d dialect) AddColumn(table string, column schema.Column) string {
	return "ALTER TABLE " + table + " ADD " + sqlgen.ColumnDefinition(d, column)
}

func (d dialect) AllowNull(table string, column schema.Column) string {
	return "ALTER TABLE " + table + " ALTER COLUMN " + sqlgen.ColumnDefinition(d, column)
}

func (dialect) Truncate(table string) string { return "TRUNCATE TABLE " + table }

func (d dialect) Append(table string, columns []schema.Column, query string) []string {
	insert := sqlgen.InsertInto(table, sqlgen.ColumnNames(d, columns), "", query)
	if !sqlgen.HasIdentity(columns) {
		return []string{insert}
	}
	return []string{"SET IDENTITY_INSERT " + table + " ON", insert, "SET IDENTITY_INSERT " + table + " OFF"}
}

// Apply falls back on separate statements where a MERGE may not insert: into an identity column,
// and on Synapse into a table that is not distributed by hash.
func (d dialect) Apply(m sqlgen.Merge) []string {
	unhashed := d.platform == Synapse && m.Target.Exists && !m.Target.Hashed
	if m.Split || unhashed || sqlgen.HasIdentity(m.Target.Columns) && (d.warehouse() || sqlgen.HasIdentity(m.Inserted())) {
		joined := "\nFROM " + m.Table + " AS t\nJOIN " + m.Rows + " AS s ON " + m.On() + "\nWHERE "
		remove := "DELETE t" + joined + m.Deleted()
		if d.warehouse() {
			remove = deleteWithoutJoin(m)
		}
		return m.Separately(d, remove, "UPDATE t\n"+m.Set()+joined+m.Updated())
	}
	m.Insert, m.Update = allUncollated(m.Insert), allUncollated(m.Update)
	hint := " WITH (HOLDLOCK)"
	if d.warehouse() {
		hint = ""
	}
	return []string{m.Statement(hint, "NOT MATCHED BY TARGET", "")}
}

// deleteWithoutJoin is for Fabric, whose DELETE takes no FROM clause and so no alias.
func deleteWithoutJoin(m sqlgen.Merge) string {
	same := sqlgen.Each(m.Keys, func(key sqlgen.Assignment) string { return m.Table + "." + key.Name + " = " + key.Value })
	return "DELETE FROM " + m.Table + "\nWHERE EXISTS " + sqlgen.Nest(sqlgen.Select([]string{"1"}, m.Rows+" AS s", append(same, m.Deleted())...))
}

func allUncollated(assignments []sqlgen.Assignment) []sqlgen.Assignment {
	assignments = slices.Clone(assignments)
	for i, a := range assignments {
		assignments[i].Value = uncollated(a.Value, a.Column.Type)
	}
	return assignments
}
