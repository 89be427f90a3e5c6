package tsql

import (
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
		create := d.Literal("CREATE SCHEMA " + d.Quote(t.Name.Schema))
		statements = append(statements, "IF SCHEMA_ID("+d.Literal(t.Name.Schema)+") IS NULL EXEC("+create+")")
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

// placement hashes on the key, which a MERGE that inserts needs. A columnstore takes no max types.
func (d dialect) placement(columns []schema.Column, key []string) string {
	if len(key) == 0 {
		return "WITH (DISTRIBUTION = ROUND_ROBIN, HEAP)"
	}
	storage := "CLUSTERED COLUMNSTORE INDEX"
	if slices.ContainsFunc(columns, func(c schema.Column) bool { return strings.HasSuffix(c.Type.Native, "(max)") }) {
		storage = "HEAP"
	}
	return "WITH (DISTRIBUTION = HASH(" + d.Quote(key[0]) + "), " + storage + ")"
}

// CreateTemp names every collation, since the default here is tempdb's and not the database's.
func (d dialect) CreateTemp(name string, columns []schema.Column) string {
	columns = slices.Clone(columns)
	for i, c := range columns {
		if c.Type.Loose && d.platform != Fabric {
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

func (d dialect) DropTemp(name string) string { return "DROP TABLE " + d.Temp(name) }

func (d dialect) Prepare(temp, indexColumn string) []string {
	if indexColumn == "" || d.warehouse() {
		return nil
	}
	return []string{"CREATE CLUSTERED INDEX by_mark ON " + d.Temp(temp) + " (" + indexColumn + ")"}
}

func (d dialect) AddColumn(table string, column schema.Column) string {
	return "ALTER TABLE " + table + " ADD " + sqlgen.ColumnDefinition(d, column)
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
		return m.Separately(d, "DELETE t"+joined+m.Deleted(), "UPDATE t\n"+m.Set()+joined+m.Updated())
	}
	hint := " WITH (HOLDLOCK)"
	if d.warehouse() {
		hint = ""
	}
	return []string{m.Statement(hint, "NOT MATCHED BY TARGET", "")}
}
