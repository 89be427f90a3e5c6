package sqlserver

import (
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

func nativeTypes(types []schema.Type) string {
	var names []string
	for _, t := range types {
		names = append(names, t.Native)
	}
	return strings.Join(names, " ")
}

func TestTables(t *testing.T) {
	c := connect(t)
	in := newSchema(t, c,
		[2]string{"CREATE TYPE $.code FROM varchar(7)", "DROP TYPE $.code"},
		[2]string{`CREATE TABLE $.sales (id int IDENTITY NOT NULL, line smallint NOT NULL, who nvarchar(40), note nvarchar(max),
			total numeric(12,2), seen datetime2(3), code $.code, twice AS line * 2 PERSISTED, PRIMARY KEY (line, id))`, "DROP TABLE $.sales"},
		[2]string{"CREATE INDEX by_seen ON $.sales (seen) INCLUDE (total)"},
		[2]string{"CREATE TRIGGER $.audit ON $.sales AFTER INSERT AS BEGIN SET NOCOUNT ON END"},
		[2]string{"CREATE VIEW $.recent AS SELECT id FROM $.sales", "DROP VIEW $.recent"})

	tables, err := c.Tables(t.Context(),
		schema.Name{Schema: strings.ToUpper(in), Table: "SALES"},
		schema.Name{Database: c.identity.database, Schema: in, Table: "recent"},
		schema.Name{Schema: strings.ToUpper(in), Table: "New]'One"},
		schema.Name{Schema: in + "x", Table: "sales"},
		schema.Name{Table: in})
	must(t, err)

	sales := tables[0]
	equal(t, sales.Name, schema.Name{Schema: in, Table: "sales"})
	equal(t, []bool{sales.Exists, sales.View, sales.Triggers}, []bool{true, false, true})
	equal(t, sales.ColumnNames(), strings.Fields("id line who note total seen code twice"))
	var types []schema.Type
	for _, column := range sales.Columns {
		types = append(types, column.Type)
		equal(t, []bool{column.Identity, column.Generated}, []bool{column.Name == "id", column.Name == "twice"})
	}
	equal(t, nativeTypes(types[:7]), "int smallint nvarchar(40) nvarchar(max) decimal(12,2) datetime2(3) varchar(7)")
	equal(t, []bool{sales.Columns[1].Nullable, sales.Columns[2].Nullable}, []bool{false, true})
	slices.SortFunc(sales.Indexes, func(a, b schema.Index) int { return slices.Compare(a.Columns, b.Columns) })
	equal(t, sales.Indexes, []schema.Index{{Columns: []string{"line", "id"}, Unique: true, Primary: true}, {Columns: []string{"seen"}}})

	equal(t, tables[1].Name, schema.Name{Schema: in, Table: "recent"})
	equal(t, tables[1].View, true)
	equal(t, tables[2:], []schema.Table{
		{Name: schema.Name{Schema: in, Table: "New]'One"}},
		{Name: schema.Name{Schema: in + "x", Table: "sales"}, SchemaMissing: true},
		{Name: schema.Name{Schema: "dbo", Table: in}},
	})

	names, err := c.Relations(t.Context())
	must(t, err)
	equal(t, slices.DeleteFunc(names, func(n schema.Name) bool { return n.Schema != in }), []schema.Name{tables[1].Name, sales.Name})
}

func TestWhatOnlyMicrosoftsCatalogShows(t *testing.T) {
	c := connect(t)
	if onBabelfish(t, c) {
		t.Skip("Babelfish has no synonyms, and does not mark filtered indexes")
	}
	in := newSchema(t, c,
		[2]string{"CREATE TABLE $.t (n int, version rowversion)", "DROP TABLE $.t"},
		[2]string{"CREATE UNIQUE INDEX partial ON $.t (n) WHERE n > 0"},
		[2]string{"CREATE SYNONYM $.other FOR $.t", "DROP SYNONYM $.other"})
	tables, err := c.Tables(t.Context(), schema.Name{Schema: in, Table: "other"})
	must(t, err)
	equal(t, tables[0].Name.Table, "t")
	equal(t, tables[0].Indexes, nil)
	equal(t, tables[0].Columns[1].Generated, true)
}

func TestFabricsFormOfTheCatalogQuery(t *testing.T) {
	c := connect(t)
	in := newSchema(t, c, [2]string{"CREATE TABLE $.t (n int PRIMARY KEY)", "DROP TABLE $.t"})
	c.server.Platform = fabric
	tables, err := c.Tables(t.Context(), schema.Name{Schema: in, Table: "T"})
	must(t, err)
	equal(t, tables, []schema.Table{{
		Name: schema.Name{Schema: in, Table: "t"}, Exists: true, Columns: []schema.Column{{Name: "n", Type: plain("int"), Required: true}},
	}})
}

func TestATableInAnotherDatabase(t *testing.T) {
	config := serverConfig(t)
	config.Database = "tempdb"
	name := schema.Name{Database: "tempdb", Table: "t"}
	name.Schema = newSchema(t, connectWith(t, config), [2]string{"CREATE TABLE $.t (n int)", "DROP TABLE $.t"})
	c := connect(t)
	tables, err := c.Tables(t.Context(), name)
	must(t, err)
	equal(t, tables[0].Name, name)
	equal(t, tables[0].ColumnNames(), []string{"n"})
}

func TestNamesUnderACaseSensitiveCollation(t *testing.T) {
	e := excerpt{defaultSchema: "etl", schemas: []string{"etl", "dbo", "Sales"}, objects: map[int64]*object{}}
	for id, name := range []schema.Name{{Schema: "dbo", Table: "Stock"}, {Schema: "Sales", Table: "Order"}, {Schema: "Sales", Table: "ORDER"}} {
		e.objects[int64(id+1)] = &object{Table: schema.Table{Name: name, Exists: true}}
	}
	for wanted, want := range map[string]string{"stock": "dbo.Stock", "sales.ORDER": "Sales.ORDER", "sales.order": "Sales.order", "new": "etl.new"} {
		name, err := schema.ParseName(wanted)
		must(t, err)
		equal(t, e.lookUp(0, name).Name.String(), want)
	}
}

func TestResultTypes(t *testing.T) {
	c := connect(t)
	in := newSchema(t, c, [2]string{"CREATE TABLE $.t (a nvarchar(9), b decimal(9,2), c datetime2(3), d varbinary(max), e bigint)", "DROP TABLE $.t"})
	types, err := c.ResultTypes(t.Context(), "SELECT a, b, c, d, e, CAST(e AS varchar(30)) AS f FROM "+in+".t")
	must(t, err)
	equal(t, nativeTypes(types), "nvarchar(9) decimal(9,2) datetime2(3) varbinary(max) bigint varchar(30)")
}

func TestClock(t *testing.T) {
	now, err := connect(t).Clock(t.Context())
	must(t, err)
	if zone, _ := now.Zone(); zone == "" || time.Since(now).Abs() > 10*time.Minute {
		t.Errorf("the server's clock says %v", now)
	}
}

func TestLocked(t *testing.T) {
	holder, c, name := connect(t), connect(t), uniqueName()
	for _, want := range []bool{false, true} {
		session, err := c.LockHolder(t.Context(), name)
		got := session != ""
		must(t, err)
		equal(t, got, want)
		run(t, holder, "EXEC sp_getapplock @Resource = N'"+name+"', @LockMode = 'Exclusive', @LockOwner = 'Session'")
	}
	c.server.Platform = fabric
	_, err := c.LockHolder(t.Context(), name)
	wantError(t, err, db.Hidden, "no application locks")
}

func TestDenied(t *testing.T) {
	owner := connect(t)
	reader, in := connectGranted(t, owner, "SELECT")
	table := schema.Table{Name: schema.Name{Schema: in, Table: "t"}, Exists: true}
	missing := schema.Table{Name: schema.Name{Schema: in, Table: "new"}}
	for _, test := range []struct {
		c     *conn
		table schema.Table
		want  []string
	}{{owner, table, nil}, {owner, missing, nil}, {reader, table, []string{"INSERT"}}, {reader, missing, []string{"CREATE"}}} {
		denied, err := test.c.Denied(t.Context(), test.table, "SELECT", "INSERT")
		must(t, err)
		equal(t, denied, test.want)
	}
	_, err := reader.Exec(t.Context(), db.Statement{SQL: "DELETE FROM " + in + ".t"})
	wantError(t, err, db.Forbidden, "permission")
}

func TestOpenTransactions(t *testing.T) {
	c := connect(t)
	if onBabelfish(t, c) {
		_, err := c.OpenTransactions(t.Context(), "")
		wantError(t, err, db.Hidden, "GRANT VIEW SERVER STATE")
		equal(t, c.Reusable(), true)
		t.Skip("Babelfish has no sys.dm_tran_active_transactions")
	}
	table := newSchema(t, c, [2]string{"CREATE TABLE $.t (n int)", "DROP TABLE $.t"}) + ".t"
	config, err := c.connector.settings.Driver()
	must(t, err)
	config.AppName = uniqueName()
	writer, err := c.connector.signIn(t.Context(), config)
	must(t, err)
	defer writer.Close()
	for _, step := range []struct {
		sql  string
		open bool
	}{{"BEGIN TRANSACTION; INSERT INTO " + table + " VALUES (1)", true}, {"COMMIT", false}} {
		run(t, writer, step.sql)
		open, err := c.OpenTransactions(t.Context(), "")
		must(t, err)
		equal(t, slices.ContainsFunc(open, func(o db.Transaction) bool { return strings.Contains(o.Description, config.AppName) }), step.open)
	}
}

func TestTransactionsAreDescribedOnce(t *testing.T) {
	row := db.Row{int64(981), "2026-03-01 08:12:40.123", int64(57), "erp", "Billing", int64(95)}
	open, err := transactionsOf([]db.Row{row, row})
	must(t, err)
	equal(t, open, []db.Transaction{{ID: "981@20260301T081240", Description: "session 57 of erp (Billing), open for 1m35s"}})
	_, err = transactionsOf([]db.Row{make(db.Row, 6)})
	wantError(t, err, db.Hidden, "lookback")
}

func TestExplain(t *testing.T) {
	c := connect(t)
	plan, err := c.Explain(t.Context(), "SELECT name FROM sys.schemas")
	equal(t, rowsOf(t, c, "SELECT 1"), []db.Row{{int64(1)}})
	if onBabelfish(t, c) {
		wantError(t, err, db.Hidden, "does not show query plans")
		t.Skip("Babelfish ignores SHOWPLAN_TEXT")
	}
	must(t, err)
	equal(t, strings.Contains(plan, "|--"), true)
}
