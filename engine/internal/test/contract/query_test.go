package contract

import (
	"slices"
	"testing"
	"time"

	"tidemark/engine"
)

// joined reads the sales with the rate of their shop, through two common table expressions.
func (f *fixture) joined() {
	f.Helper()
	f.src.Exec("CREATE TABLE {rates} (shop {:int}, rate {:int})")
	f.src.Insert("rates", row{0, 2}, row{1, 3})
	f.table.Source, f.table.Query = "", f.src.Expand(`-- Sales; at today's rate (rounded
WITH rate (shop, factor) AS (SELECT shop, rate FROM {rates}),
  sale AS (SELECT id, customer, modified, id % 2 AS shop FROM {src})
SELECT s.id, s.customer, s.id * rate.factor AS total, s.modified
FROM sale s JOIN rate ON rate.shop = s.shop; -- the end`)
}

func TestAQueryIsLoadedLikeATable(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.seed(5)
		f.joined()
		f.table.Where, f.table.BatchRows = "id <> 5", 3
		f.loads(changes{insert: 4})
		equal(f, "the totals", f.dst.Int("SELECT SUM(total) FROM {dst}"), 1*3+2*2+3*3+4*2)

		f.edit(2, "Inês", day(6))
		f.addDaily(7, 7)
		equal(f, "the preview", f.preview(engine.Page{Limit: 5}).Pending(), 2)
		equal(f, "the rows read", f.loads(changes{insert: 1, update: 1}).Read, 3)
		equal(f, "why", f.why("5").Reason, engine.ReasonFiltered)

		f.src.Exec("UPDATE {rates} SET rate = 4 WHERE shop = 0")
		f.verifies(differences{different: 2})
		equal(f, "the repair", changesOf(f.repair(engine.RepairOptions{})), changes{update: 2})
		f.table.Mode = engine.ModeCompare
		f.src.Exec("DELETE FROM {rates} WHERE shop = 0")
		f.loads(changes{remove: 2})
	})
}

func TestAChangedQueryIsNoticedButItsLayoutIsNot(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(3)
		f.table.Source, f.table.Query = "", f.src.Expand("SELECT id, total, modified FROM {src}")
		f.load()
		f.table.Query = f.src.Expand("SELECT id, total,\n  modified FROM {src};")
		equal(f, "the warnings", f.load().Warnings, nil)
		f.table.Query = f.src.Expand("SELECT id, total, modified FROM {src} WHERE id > 1")
		warnings := f.load().Warnings
		f.mentions(warnings, "`query` changed", "backfill")
		f.mentions(warnings, "no longer returns")
	})
}

func TestAQueryThatIsNoTableIsRefused(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(2)
		f.table.Source = ""
		for _, query := range []string{
			"DELETE FROM {src}",
			"SELECT * FROM {src}; DELETE FROM {src}",
			"SELECT * FROM {src}) a; DELETE FROM {src}; SELECT * FROM (SELECT 1 AS id",
			"WITH gone AS (DELETE FROM {src} RETURNING *) SELECT * FROM gone",
			"SELECT a.id, b.id, a.modified FROM {src} a JOIN {src} b ON a.id = b.id",
			"SELECT id, modifeid FROM {src}",
		} {
			f.table.Query = f.src.Expand(query)
			f.writesNothing(func() { f.rejects(second(f.tryLoad(engine.LoadOptions{})), "query") })
			equal(f, "the source's rows", f.src.Int("SELECT COUNT(*) FROM {src}"), 2)
		}
	})
}

func TestLookingAtAQueryCannotCallAFunctionThatWrites(t *testing.T) {
	where(t, from(engine.Postgres), func(f *fixture) {
		f.seed(2)
		f.src.Exec("CREATE FUNCTION {wipe}() RETURNS int LANGUAGE sql AS $$DELETE FROM {src}; SELECT 1$$")
		f.table.Source, f.table.Query = "", f.src.Expand("SELECT *, {wipe}() AS n FROM {src}")
		f.fails(second(f.engine().Preview(f.Context(), "sales", engine.PreviewOptions{Page: engine.Page{Limit: 5}})), "read-only")
		equal(f, "the source's rows", f.src.Int("SELECT COUNT(*) FROM {src}"), 2)
	})
}

func TestTheWindowOfAQueryReachesTheIndex(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source == target && source != engine.SQLServer }, func(f *fixture) {
		f.source(sales)
		f.addEach(1, 3000, func(id int) any { return day(1).Add(time.Duration(id) * time.Hour) })
		f.joined()
		f.src.Exec("ANALYZE {src}; ANALYZE {rates}")
		f.load()
		plan, err := f.engine().Explain(f.Context(), "sales")
		f.ok(err)
		f.mentions([]string{plan}, "src_by_watermark")
	})
}

func TestDoctorKnowsTheTrapsOfAJoinAndOfAClock(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(2)
		f.joined()
		f.table.Columns = []engine.Column{{Name: "*"}, {Name: "loaded_at", Expr: "CURRENT_TIMESTAMP"}}
		findings := f.doctor()
		for code, words := range map[string]string{"join-watermark": "greatest", "clock-in-expr": "audit"} {
			i := slices.IndexFunc(findings, func(found engine.Finding) bool { return found.Code == code })
			f.expect(i >= 0 && findings[i].Severity == engine.SeverityWarning && hasWords(findings[i].Hint, words), "%s is not among %+v", code, findings)
		}
	})
}
