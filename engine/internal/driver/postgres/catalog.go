package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// typeJSON describes the type b with a modifier, as a catalogType.
func typeJSON(modifier string) string {
	return `json_build_object('name', b.typname, 'native', format_type(b.oid, ` + modifier + `), 'modifier', ` + modifier + `,
    'textual', b.typcategory IN ('E', 'S'), 'local', b.typnamespace <> 'pg_catalog'::regnamespace)`
}

// heapMethod is the fixed OID of the ordinary storage. Another need not count its writes.
const heapMethod = "2"

// tablesQuery finds each name as spelt, or else the only table that has it in another letter case.
var tablesQuery = `SELECT
  COALESCE(n.nspname, (SELECT nspname FROM pg_namespace WHERE lower(nspname) = lower(w.schema) ORDER BY nspname = w.schema DESC LIMIT 1),
    CASE WHEN w.schema = '' THEN current_schema() END),
  c.relname, c.relkind = 'v', GREATEST(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid)),
  c.relrowsecurity OR c.relhasrules OR c.relhastriggers AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),
  (SELECT json_agg(json_build_object('name', a.attname, 'nullable', NOT a.attnotnull, 'identity', a.attidentity = 'a',
      'generated', a.attgenerated <> '', 'caseinsensitive', NOT l.collisdeterministic,
      'collation', CASE WHEN a.attcollation <> b.typcollation THEN a.attcollation::regcollation::text END,
      'type', ` + typeJSON("CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE a.atttypmod END") + `) ORDER BY a.attnum)
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid
    JOIN LATERAL (SELECT * FROM pg_type WHERE oid = CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.oid END OFFSET 0) b ON true
    LEFT JOIN pg_collation l ON l.oid = a.attcollation
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
  (SELECT json_agg(json_build_object('unique', i.indisunique AND NOT (c.relhassubclass AND c.relkind = 'r'), 'primary', i.indisprimary,
      'columns', (SELECT json_agg(COALESCE((SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[k]), ''))
        FROM generate_series(0, i.indnkeyatts - 1) k)))
    FROM pg_index i WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL),
  c.relam = ` + heapMethod + ` AND NOT (c.relhastriggers OR c.relhasrules OR c.relhassubclass) AND current_setting('track_counts')::bool
FROM json_to_recordset($1) AS w (position int, schema text, name text, quoted text)
LEFT JOIN LATERAL (SELECT * FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND oid = (SELECT COALESCE(to_regclass(w.quoted)::oid,
  (SELECT min(o.oid) FROM pg_class o
    WHERE lower(o.relname) = lower(w.name) AND o.relkind IN ('r', 'p', 'v', 'm', 'f') AND CASE WHEN w.schema = '' THEN pg_table_is_visible(o.oid)
      ELSE o.relnamespace IN (SELECT oid FROM pg_namespace WHERE lower(nspname) = lower(w.schema)) END
    HAVING count(*) = 1))) OFFSET 0) c ON true
LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY w.position`

type wantedTable struct {
	Position int    `json:"position"`
	Schema   string `json:"schema"`
	Name     string `json:"name"`
	Quoted   string `json:"quoted"`
}

type catalogColumn struct {
	Name, Collation                                string
	Nullable, Identity, Generated, CaseInsensitive bool
	Type                                           catalogType
}

func (c *conn) Tables(ctx context.Context, names ...schema.Name) ([]schema.Table, error) {
	wanted := make([]wantedTable, len(names))
	for i, name := range names {
		if name.Database != "" && name.Database != c.database {
			return nil, db.Errorf(db.Misconfigured, "PostgreSQL cannot reach %s, which is in another database", name).
				WithHint("List that database under the profile's `sources`, and name it in the table's `from`.")
		}
		name.Database = ""
		wanted[i] = wantedTable{Position: i, Schema: name.Schema, Name: name.Table, Quoted: name.Quoted(dialect{}.Quote)}
	}
	request, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	rows, err := db.Ask(ctx, c, tablesQuery, string(request))
	if err != nil {
		return nil, err
	}
	tables := make([]schema.Table, len(rows))
	for i, row := range rows {
		if tables[i], err = describeTable(names[i], row); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func describeTable(name schema.Name, row db.Row) (schema.Table, error) {
	table := schema.Table{
		Name:   schema.Name{Schema: cmp.Or(row.Text(0), name.Schema, "public"), Table: cmp.Or(row.Text(1), name.Table)},
		Exists: row[1] != nil, SchemaMissing: row[0] == nil, View: row.Bool(2), Rows: row.Int(3), Triggers: row.Bool(4), RowCounters: row.Bool(7),
	}
	var columns []catalogColumn
	if err := json.Unmarshal([]byte(cmp.Or(row.Text(5), "[]")), &columns); err != nil {
		return table, err
	}
	for _, column := range columns {
		t := column.Type.describe()
		t.Collation, t.CaseInsensitive = column.Collation, t.CaseInsensitive || column.CaseInsensitive
		table.Columns = append(table.Columns, schema.Column{
			Name: column.Name, Type: t, Nullable: column.Nullable, Identity: column.Identity, Generated: column.Generated,
		})
	}
	return table, json.Unmarshal([]byte(cmp.Or(row.Text(6), "[]")), &table.Indexes)
}

func (c *conn) Relations(ctx context.Context) ([]schema.Name, error) {
	rows, err := db.Ask(ctx, c, `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)' ORDER BY 1, 2`)
	names := make([]schema.Name, len(rows))
	for i, row := range rows {
		names[i] = schema.Name{Schema: row.Text(0), Table: row.Text(1)}
	}
	return names, err
}

func (c *conn) ResultTypes(ctx context.Context, query string) ([]schema.Type, error) {
	var described *pgconn.StatementDescription
	err := c.Trace(db.Described(query), func() (err error) {
		described, err = c.pg.Prepare(ctx, "", query, nil)
		return c.classify(ctx, err)
	})
	if err != nil {
		return nil, err
	}
	var fields []string
	for i, field := range described.Fields {
		fields = append(fields, fmt.Sprintf("(%d, %d, %d)", i, field.DataTypeOID, field.TypeModifier))
	}
	rows, err := db.Ask(ctx, c, "SELECT "+typeJSON("f.modifier")+" FROM (VALUES "+strings.Join(fields, ", ")+
		") AS f (position, type, modifier) JOIN pg_type b ON b.oid = f.type::oid ORDER BY f.position")
	types := make([]schema.Type, len(rows))
	for i, row := range rows {
		var found catalogType
		if err := json.Unmarshal([]byte(row.Text(0)), &found); err != nil {
			return nil, err
		}
		types[i] = found.describe()
	}
	return types, err
}

func (c *conn) Denied(ctx context.Context, table schema.Table, privileges ...string) ([]string, error) {
	var rows []db.Row
	var err error
	switch {
	case table.SchemaMissing:
		rows, err = db.Ask(ctx, c, "SELECT 'CREATE' WHERE NOT has_database_privilege(current_database(), 'CREATE')")
	case !table.Exists:
		rows, err = db.Ask(ctx, c, "SELECT 'CREATE' WHERE NOT has_schema_privilege($1, 'CREATE')", table.Name.Schema)
	default:
		rows, err = db.Ask(ctx, c, "SELECT p FROM unnest(string_to_array($1, ',')) AS p WHERE NOT has_table_privilege($2, p)",
			strings.Join(privileges, ","), table.Name.Quoted(dialect{}.Quote))
	}
	return firstColumn(rows), err
}

func (c *conn) Explain(ctx context.Context, query string) (string, error) {
	rows, err := db.Ask(ctx, c, "EXPLAIN "+query)
	return strings.Join(firstColumn(rows), "\n"), err
}

func firstColumn(rows []db.Row) []string {
	var texts []string
	for _, row := range rows {
		texts = append(texts, row.Text(0))
	}
	return texts
}
