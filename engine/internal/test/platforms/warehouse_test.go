package platforms

import (
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/forms"
	"tidemark/engine/internal/test/testdb"
)

// These tests run the warehouses' SQL on an ordinary T-SQL server. That shows that it is sound
// T-SQL with the right effect, and not that Synapse or Fabric accepts it.

func onEachWarehouse(t *testing.T, test func(p *project, platform engine.Driver)) {
	t.Parallel()
	for _, platform := range warehouses {
		t.Run(string(platform), func(t *testing.T) { test(onServer(t, sales), platform) })
	}
}

func TestAWarehousesScriptLoads(t *testing.T) {
	onEachWarehouse(t, func(p *project, platform engine.Driver) {
		p.table.Strategy, p.table.Deletes.When, p.table.BatchRows = engine.UpdateInsert, "total = 0", 2
		s := p.connect()
		paste := func(o engine.LoadOptions, want changes) {
			p.Helper()
			o.Dialect = platform
			p.ok(s.send(forms.Ordinary(p.script(o))))
			p.logged(want)
			p.mirrors("total <> 0")
		}
		p.sell(1, 2, 3)
		paste(engine.LoadOptions{}, changes{insert: 3})
		p.sell(4)
		p.db.Exec("UPDATE {src} SET total = id - 1, modified = ? WHERE id < 3", day(5))
		paste(engine.LoadOptions{}, changes{insert: 1, update: 1, remove: 1})
		p.db.Exec("UPDATE {src} SET customer = 'JOÃO' WHERE id = 3")
		paste(engine.LoadOptions{To: "2025-01-03"}, changes{update: 1})
	})
}

func TestAWarehousesFailedScriptLeavesTheWatermark(t *testing.T) {
	onEachWarehouse(t, func(p *project, platform engine.Driver) {
		p.db.Exec("CREATE TABLE {dst} (" + sales + ", CONSTRAINT small CHECK (id < 2))")
		p.sell(1, 2)
		p.fails(p.connect().send(forms.Ordinary(p.script(engine.LoadOptions{Dialect: platform}))), "small")
		p.loggedFailure("small")
		if moved := p.db.Int("SELECT COUNT(watermark) FROM {tidemark_state}"); moved != 0 {
			p.Error("the script went on after its error")
		}
	})
}

func TestAWarehousesProcedureLoads(t *testing.T) {
	onEachWarehouse(t, func(p *project, platform engine.Driver) {
		p.adoptControlTable("{:timestamp}")
		p.table.Deletes.When = "total = 0"
		s := p.connect()
		p.ok(s.send(forms.Ordinary(p.export(platform))))
		p.sell(1, 2, 3)
		p.movedTo(s.calls(changes{insert: 3}), day(3))
		p.db.Exec("UPDATE {src} SET total = id - 1, modified = ? WHERE id < 3", day(4))
		p.movedTo(s.calls(changes{update: 1, remove: 1}), day(4))
		p.mirrors("total <> 0")

		p.db.Exec("DELETE FROM {dst}")
		p.fails(s.call(), "emptied")
		p.loggedFailure("emptied")
	})
}

func TestAWarehousesInspectionsAgreeWithSQLServers(t *testing.T) {
	onEachWarehouse(t, func(p *project, platform engine.Driver) {
		p.db.Exec("CREATE TABLE {dst} (" + sales + ")")
		p.sell(1, 2, 3)
		p.db.Insert("dst", []any{1, "JOÃO", 1, day(1)}, []any{9, "extra", 1, day(1)})
		spell := func(driver engine.Driver, query int) string {
			d := dialectOf(driver)
			return forms.Ordinary(show(d, inspections(delta(d, p.db.Schema))[query]))
		}
		for query := range inspections(delta(dialectOf(platform), p.db.Schema)) {
			if diff := testdb.Diff(p.db, spell(engine.SQLServer, query), p.db, spell(platform, query)); diff != "" {
				p.Errorf("%s\n%s", spell(platform, query), diff)
			}
		}
	})
}
