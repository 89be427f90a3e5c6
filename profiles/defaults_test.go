package profiles

import (
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"tidemark/engine"
)

const warehouse = `version: 1
profiles:
  dev:
    driver: sqlite
    path: dw.db
    sources:
      erp: {driver: sqlite, path: erp.db}
tables:
  calendar: {source: dim.calendar, key: day, tags: dim, from: null}
  shops: {source: dim.shops, key: id, mode: compare, tags: dim}
  log: {source: log, mode: replace}
  sales: # the large one
    source: sales.orders
    key: id
    deletes: {when: gone}
defaults:
  from: erp
  target: "{schema}_{table}"
  watermark: modified
  lookback: 1h
  deletes: {missing: true}
  depends_on: ["tag:dim"]
`

func TestDefaultsFillWhatATableLacksAndCanUse(t *testing.T) {
	isolate(t)
	tables := resolved(t, loaded(t, warehouse), "").Tables
	for i := range tables {
		tables[i].Inherited = nil
	}
	missing, dims := engine.Deletes{Missing: new(true)}, []string{"calendar", "shops"}
	equal(t, tables, []engine.Table{
		{Name: "calendar", Source: "dim.calendar", Target: "dim_calendar", Key: []string{"day"}, Watermark: "modified", Lookback: "1h", Deletes: missing, Tags: []string{"dim"}},
		{Name: "shops", Source: "dim.shops", Target: "dim_shops", Key: []string{"id"}, From: "erp", Mode: engine.ModeCompare, Deletes: missing, Tags: []string{"dim"}},
		{Name: "log", Source: "log", Target: "log", From: "erp", Mode: engine.ModeReplace, DependsOn: dims},
		{Name: "sales", Source: "sales.orders", Target: "sales_orders", Key: []string{"id"}, Watermark: "modified", From: "erp", Lookback: "1h", Deletes: engine.Deletes{When: "gone"}, DependsOn: dims},
	})
}

func TestAMistakeAmongTablesHasItsLine(t *testing.T) {
	isolate(t)
	for _, test := range []struct{ old, new, line, words string }{
		{"tags: dim, from", "tags: dim, depends_on: sales, from", ":9:", "calendar → sales → calendar"},
		{"key: id\n", "key: id\n    depends_on: calender\n", ":15:", `"calendar"`},
		{"tag:dim", "tag:dims", ":22:", `no table has the tag "dims"`},
		{"dim.shops", "dim.calendar", ":10:", `"calendar" and "shops" one name`},
		{"{schema}_", "{shema}_", ":18:", "{shema}"},
		{"lookback: 1h", "lookback: soon", ":20:", "lookback"},
		{"lookback: 1h", "key: id", ":20:", "cannot have a default"},
	} {
		write(t, projectFileName, edited(t, warehouse, test.old, test.new))
		c, err := Load("")
		if err == nil {
			_, err = c.Resolve("")
		}
		refused(t, err, projectFileName+test.line, test.words)
	}
}

func TestAnEditWritesOnlyWhatDiffersFromTheDefaults(t *testing.T) {
	isolate(t)
	c := loaded(t, warehouse)
	change := func(name string, do func(*Table)) error {
		table, err := c.Table("", name)
		succeed(t, err)
		do(&table)
		return c.EditTables(table)
	}
	succeed(t, change("sales", func(t *Table) {
		t.Source, t.Lookback, t.MaxAge, t.Deletes = "sales.all", "", time.Hour, engine.Deletes{Missing: new(true)}
	}))
	succeed(t, change("calendar", func(t *Table) { t.From = "erp" }))
	succeed(t, change("shops", func(t *Table) { t.Mode = "" }))
	want := edited(t, warehouse, ", from: null", "", "mode: compare, ", "", "sales.orders", "sales.all",
		"    deletes: {when: gone}\n", "    target: sales_orders\n    lookback: null\n    max_age: 1h\n")
	equal(t, contentOf(t, projectFileName), want)

	refused(t, change("shops", func(t *Table) { t.DependsOn = []string{"log"} }), "cycle")
	refused(t, c.RemoveTables("calendar", "shops"), "dim")
	equal(t, contentOf(t, projectFileName), want)
}

func TestNewDefaultsChangeNoOlderTable(t *testing.T) {
	isolate(t)
	const older = "  own: {source: own, target: dw_own, key: id, mode: compare}\n"
	c := loaded(t, "profiles:\n  dev: {driver: sqlite, path: dw.db, sources: {erp: {driver: sqlite, path: erp.db}}}\ntables:\n"+older)
	before := resolved(t, c, "").Tables[0]
	var tables []Table
	for _, name := range []string{"password", "null", "1.0"} {
		table := engine.Table{Name: name, Source: `"` + name + `"`, From: "erp", Key: []string{"id"}, Watermark: "modified"}
		table.Target = table.Expand("dw_{name}")
		tables = append(tables, Table{Table: table})
	}
	succeed(t, c.AddTables(tables, "dw_{name}"))
	equal(t, c.Defaults().Inherited, []string{"target", "watermark"})
	after := resolved(t, c, "").Tables
	equal(t, after[0], before)
	for i, table := range after[1:] {
		table.Inherited = nil
		equal(t, table, tables[i].Table)
	}
}

func TestACopyOfAProfileHasAKeyringEntryOfItsOwn(t *testing.T) {
	isolate(t)
	succeed(t, keyring.Set(keyringService, "prod-1", "first"))
	c := loaded(t, "profiles:\n  prod: {driver: postgres, host: dw.example.com, database: dw, password: '${keyring:prod-1}'}\n")
	p, err := c.Profile("prod")
	succeed(t, err)
	p.Name = "test"
	_, err = c.AddProfileLike(p, "prod")
	succeed(t, err)
	equal(t, resolved(t, c, "test").Connection.Password, "first")

	p, err = c.Profile("test")
	succeed(t, err)
	p.Password = "second"
	_, err = c.EditProfile(p)
	succeed(t, err)
	equal(t, resolved(t, c, "prod").Connection.Password, "first")
}
