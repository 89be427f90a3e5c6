package sqlserver

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/test/forms"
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
		{Name: schema.Name{Schema: in, Table: "New]'One"}, Reads: sales.Reads},
		{Name: schema.Name{Schema: in + "x", Table: "sales"}, SchemaMissing: true, Reads: sales.Reads},
		{Name: schema.Name{Schema: "dbo", Table: in}, Reads: sales.Reads},
	})

	names, err := c.Relations(t.Context())
	must(t, err)
	equal(t, slices.DeleteFunc(names, func(n schema.Relation) bool { return n.Schema != in }), []schema.Relation{{Name: tables[1].Name, View: true}, {Name: sales.Name}})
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

func TestOnlyASearchInAnyCaseScansTheCatalog(t *testing.T) {
	names := []schema.Name{{Schema: "Sales", Table: "Order"}}
	for platform := range platformNames {
		equal(t, regexp.MustCompile(`\b[os]\.name( COLLATE|\))`).MatchString(catalogQuery(platform, "", names, false).SQL), false)
	}

	c := connect(t)
	in := newSchema(t, c, [2]string{"CREATE TABLE $.t (n int)", "DROP TABLE $.t"})
	e := &excerpt{objects: map[int64]*object{}, resolved: map[int64]int64{}}
	must(t, db.Each(t.Context(), c, catalogQuery(sqlServer, "", []schema.Name{{Schema: in + "x", Table: "T"}, {Schema: in, Table: "x"}}, true), e.add))
	equal(t, e.lookUp(1, schema.Name{Schema: strings.ToUpper(in), Table: "T"}).Exists, true)
}

func TestTheDatabasesOptionsDecideHowItIsRead(t *testing.T) {
	const off, on, turningOn = 0, 1, 3
	for _, test := range []struct {
		warehouse, byDefault bool
		snapshots            int64
		want                 schema.Isolation
	}{
		{false, false, off, schema.Locking}, {false, false, turningOn, schema.Locking}, {false, false, on, schema.Snapshot},
		{false, true, off, schema.Versioned}, {false, true, on, schema.Versioned}, {true, false, off, schema.Dirty}, {true, true, off, schema.Versioned},
	} {
		e := excerpt{warehouse: test.warehouse}
		must(t, e.add([]any{"versioning", test.byDefault, test.snapshots}))
		equal(t, e.reads, test.want)
	}
}

func TestResultColumns(t *testing.T) {
	c := connect(t)
	in := newSchema(t, c, [2]string{"CREATE TABLE $.t (a nvarchar(9), b decimal(9,2), c datetime2(3), d varbinary(max), e bigint)", "DROP TABLE $.t"})
	columns, err := c.ResultColumns(t.Context(), "SELECT a, b, c, d, e, CAST(e AS varchar(30)) AS f FROM "+in+".t")
	must(t, err)
	var types []schema.Type
	for _, column := range columns {
		types = append(types, column.Type)
	}
	equal(t, columns[5].Name, "f")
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
	wantError(t, err, db.Unsupported, "no application locks")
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
	}{{owner, table, nil}, {owner, missing, nil}, {reader, table, []string{"INSERT"}}, {reader, missing, []string{"CREATE", "SELECT", "INSERT"}}} {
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
		wantError(t, err, db.Unsupported, "lookback")
		equal(t, c.Reusable(), true)
		t.Skip("Babelfish has no sys.dm_tran_active_transactions")
	}
	in := newSchema(t, c, [2]string{"CREATE TABLE $.t (n int)", "DROP TABLE $.t"})
	config, err := c.connector.settings.Driver()
	must(t, err)
	config.AppName = uniqueName()
	writer, err := c.connector.signIn(t.Context(), config)
	must(t, err)
	defer writer.Close()
	for _, step := range []struct {
		sql  string
		open bool
	}{{"BEGIN TRANSACTION; INSERT INTO " + in + ".t VALUES (1)", true}, {"COMMIT", false}} {
		run(t, writer, step.sql)
		open, err := c.OpenTransactions(t.Context(), "")
		must(t, err)
		equal(t, slices.ContainsFunc(open, func(o db.Transaction) bool { return strings.Contains(o.Description, config.AppName) }), step.open)
		writers, err := c.Writers(t.Context(), schema.Name{Schema: in, Table: "t"})
		must(t, err)
		equal(t, strings.Contains(db.FirstFew(writers), config.AppName), step.open)
	}
}

func TestTransactionsAreDescribedOnce(t *testing.T) {
	row := db.Row{int64(981), "2026-03-01 08:12:40.123", int64(95), int64(57), "erp", "Billing"}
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
		wantError(t, err, db.Unsupported, "does not show query plans")
		t.Skip("Babelfish ignores SHOWPLAN_TEXT")
	}
	must(t, err)
	equal(t, strings.Contains(plan, "|--"), true)
}

func TestTheDriversOwnQueriesUseNoFormThatTheirPlatformRefuses(t *testing.T) {
	for platform := range platformNames {
		var sent []string
		c := &conn{server: db.Server{Platform: platform}, connector: &connector{}, line: &line{isCut: true}}
		c.Tracer = func(statement db.Statement, _ func() error) error {
			sent = append(sent, statement.SQL)
			return nil
		}
		// Nothing is sent, so no call gets an answer.
		ctx, name := t.Context(), schema.Name{Schema: "dw", Table: "sales"}
		_, _ = c.Relations(ctx)
		_, _ = c.ForeignKeys(ctx)
		_, _ = c.ResultColumns(ctx, "SELECT 1")
		_, _ = c.Clock(ctx)
		_, _ = c.OpenTransactions(ctx, "")
		_, _ = c.Writers(ctx, name)
		_, _ = c.LockHolder(ctx, "sales")
		_, _ = c.Explain(ctx, "SELECT 1")
		for _, table := range []schema.Table{{Name: name}, {Name: name, SchemaMissing: true}, {Name: name, Exists: true, Columns: []schema.Column{{Name: "n"}}}} {
			_, _ = c.Denied(ctx, table, "SELECT", "INSERT")
		}
		for _, database := range []string{"", "erp"} {
			sent = append(sent, catalogQuery(platform, database, []schema.Name{name}, false).SQL, catalogQuery(platform, database, []schema.Name{name}, true).SQL)
		}
		into := db.Destination{Table: "#t", Columns: []schema.Column{{Name: "n", Type: plain("int")}}}
		sent = append(sent, identityQuery, insertSQL(platform, into, 1))
		forms.Check(t, platform, "the driver", strings.Join(append(sent, c.connector.sessionOptions(platform)...), separator))
	}
}
