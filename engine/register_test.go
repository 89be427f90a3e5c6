package engine_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	_ "github.com/ncruces/go-sqlite3/driver"

	"tidemark/engine"
)

// partlyRegistered opens a profile that loads one table from its own database and one from the source erp.
func partlyRegistered(t *testing.T, options engine.Options) *engine.Engine {
	t.Helper()
	database := func(statements string) engine.Connection {
		path := filepath.Join(t.TempDir(), "test.db")
		db, err := sql.Open("sqlite3", path)
		if err == nil {
			_, err = db.Exec(statements)
			err = errors.Join(err, db.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
		return engine.Connection{Driver: engine.SQLite, Path: path}
	}
	e, err := engine.Open(engine.Profile{
		Name: "dev",
		Connection: database(`CREATE TABLE control (name TEXT PRIMARY KEY, mark DATETIME);
			INSERT INTO control VALUES ('SALES', '2024-03-01 00:00:00'), ('items', '2024-03-02 00:00:00');
			CREATE TABLE sales (id INTEGER); CREATE TABLE dw_sales (id INTEGER); CREATE TABLE stg_sales (id INTEGER);
			CREATE TABLE accounts (id INTEGER); CREATE TABLE old_items (id INTEGER); CREATE TABLE stock (id INTEGER);
			CREATE TABLE src_items (id INTEGER, changed DATETIME); INSERT INTO src_items VALUES (NULL, '2024-03-03 00:00:00')`),
		Sources: []engine.Source{{Name: "erp", Connection: database(
			`CREATE TABLE control (id INTEGER); CREATE TABLE dw_sales (id INTEGER); CREATE TABLE sales (id INTEGER); CREATE TABLE stock (id INTEGER)`)}},
		Control: &engine.Control{Table: "control", NameColumn: "name", WatermarkColumn: "mark"},
		Tables: []engine.Table{
			{Name: "sales", Source: "[Sales]", Target: `"dw_sales"`, Staging: "stg_sales", Key: []string{"id"}, Watermark: "id"},
			{Name: "stock", From: "erp", Source: "stock", Target: "dw_stock", Key: []string{"id"}, Watermark: "id"},
		},
	}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

func TestCandidatesLeaveOutWhatTheProfileUsesInThatDatabase(t *testing.T) {
	e := partlyRegistered(t, engine.Options{})
	for from, want := range map[string][]string{
		"":    {"accounts", "old_items", "src_items", "stock"},
		"ERP": {"control", "dw_sales", "sales"},
	} {
		c, err := e.Candidates(t.Context(), from)
		if err != nil || !slices.Equal(c.Relations, want) {
			t.Errorf("from %q: got %q, %v; want %q", from, c.Relations, err, want)
		}
		if len(c.ControlRows) != 1 || c.ControlRows[0].Name != "items" {
			t.Errorf("from %q: got the control rows %v, want items alone", from, c.ControlRows)
		}
	}
}

func TestCandidatesAreRankedByNameWithThoseInUseLast(t *testing.T) {
	c, err := partlyRegistered(t, engine.Options{}).Candidates(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	inUse := []string{"control", "dw_sales", "sales", "stg_sales"}
	for name, unused := range map[string][]string{
		"":      {"accounts", "old_items", "src_items", "stock"},
		"Items": {"src_items", "old_items", "accounts", "stock"},
	} {
		if got, want := c.Ranked(name), slices.Concat(unused, inUse); !slices.Equal(got, want) {
			t.Errorf("Ranked(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestSourcesForATableHaveItsNameAndAreNotItsTarget(t *testing.T) {
	c := engine.Candidates{Relations: []string{"dw.sales", "erp.Sales", `erp."Sales 2.0"`, "erp.src_sales", "stg.sales"}}
	for _, test := range []struct {
		table engine.Table
		want  []string
	}{
		{engine.Table{Name: "sales"}, []string{"dw.sales", "erp.Sales", "stg.sales"}},
		{engine.Table{Name: "sales", Target: "[DW].[sales]", Staging: "stg.sales"}, []string{"erp.Sales"}},
		{engine.Table{Name: "sales", Target: "dw.sales", From: "erp"}, []string{"dw.sales", "erp.Sales", "stg.sales"}},
		{engine.Table{Name: "erp.sales"}, []string{"erp.Sales"}},
		{engine.Table{Name: "Sales 2.0"}, []string{`erp."Sales 2.0"`}},
		{engine.Table{Name: "stock"}, nil},
	} {
		if got := c.SourcesFor(test.table); !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %q, want %q", test.table, got, test.want)
		}
	}
}

func TestBareNameDropsTheSchemaAndTheQuotes(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "dw.": "dw.", "src_sales": "src_sales", "erp.dbo.sales": "sales", " dbo . sales ": "sales", "`sales`": "sales",
		`"Área Comercial"."Vendas 2.0"`: "Vendas 2.0", "[v1.0].[Sales 2.0]": "Sales 2.0", `"v1.0".sales`: "sales", "[a]]b]": "a]b",
	} {
		if got := engine.BareName(name); got != want {
			t.Errorf("BareName(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestDefaultsFillOnlyAMissingNameAndTarget(t *testing.T) {
	sqlite := engine.Connection{Driver: engine.SQLite, Path: filepath.Join(t.TempDir(), "test.db")}
	postgres := engine.Connection{Driver: engine.Postgres, Host: "127.0.0.1", Port: 1, Database: "dw", User: "etl"}
	for _, test := range []struct {
		connection   engine.Connection
		table        engine.Table
		name, target string
	}{
		{sqlite, engine.Table{Source: "origem_vendas"}, "vendas", "dw_vendas"},
		{postgres, engine.Table{Source: "erp.src_sales"}, "sales", "dw.sales"},
		{postgres, engine.Table{Source: `erp."Sales 2.0"`}, "Sales 2.0", `dw."Sales 2.0"`},
		{postgres, engine.Table{Source: "erp.sales", Name: "orders"}, "orders", "dw.orders"},
		{postgres, engine.Table{Source: "erp.sales", Target: "mart.facts"}, "sales", "mart.facts"},
	} {
		e, err := engine.Open(engine.Profile{Name: "dev", Connection: test.connection}, engine.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := e.WithDefaults(test.table); got.Name != test.name || got.Target != test.target {
			t.Errorf("%s: got %s and %s, want %s and %s", test.table.Source, got.Name, got.Target, test.name, test.target)
		}
		e.Close()
	}
}

func TestDoctorExaminesAnUnregisteredTableWithoutRegisteringIt(t *testing.T) {
	var traced atomic.Bool
	e := partlyRegistered(t, engine.Options{Trace: func(engine.Sent) { traced.Store(true) }})
	items := engine.Table{Name: "items", Source: "src_items", Target: "dw_items", Key: []string{"id"}, Watermark: "changed"}
	findings, err := e.DoctorUnregistered(t.Context(), items)
	if err != nil || !slices.ContainsFunc(findings, func(f engine.Finding) bool { return f.Code == "null-key" }) {
		t.Errorf("got %v, %v; want a finding about the NULL key", findings, err)
	}
	if !traced.Load() {
		t.Error("its queries did not reach the engine's trace")
	}
	if _, err := e.Doctor(t.Context(), items.Name); !errors.Is(err, engine.ErrConfig) {
		t.Errorf("got %v, want the table to be unknown still", err)
	}
}
