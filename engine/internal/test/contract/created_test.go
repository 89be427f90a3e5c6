package contract

import (
	"strings"
	"testing"

	"tidemark/engine"
)

const requiredSales = "id {:bigint}, customer {:text} NOT NULL, total {:decimal}, modified {:timestamp} NOT NULL"

func (f *fixture) targetTakesNull(column string) bool {
	tx := f.dst.Begin()
	defer func() { f.ok(tx.Rollback()) }()
	_, err := tx.Exec(f.dst.Expand("UPDATE {dst} SET " + column + " = NULL"))
	return err == nil
}

func TestACreatedTargetKeepsNotNull(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.source(requiredSales)
		f.addDaily(1, 2)
		f.load()
		f.loads(changes{})
		equal(f, "total and customer take NULL", []bool{f.targetTakesNull("total"), f.targetTakesNull("customer")}, []bool{true, false})
	})
}

func TestAKeptNotNullBlocksNoLaterLoad(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.dst.SkipOnBabelfish("it cannot alter a column to NULL")
		f.src.SkipOnBabelfish("it cannot alter a column to NULL")
		cases(f, map[string]func(*fixture){
			"the_source_allows_null": func(f *fixture) {
				f.src.Exec("ALTER TABLE {src} ALTER COLUMN customer " + f.src.Pick("DROP NOT NULL", "DROP NOT NULL", "{:text} NULL"))
				f.add(row{3, nil, 1, day(3)})
			},
			"no_longer_loaded": func(f *fixture) {
				f.table.Columns = []engine.Column{{Name: "id"}, {Name: "total"}, {Name: "modified"}}
				f.addDaily(3, 3)
			},
		}, func(f *fixture, change func(*fixture)) {
			f.source(requiredSales)
			f.addDaily(1, 2)
			f.load()
			f.load()
			change(f)
			f.hasHazard(f.plan(), engine.HazardDDL, "customer", "NOT NULL")
			f.loads(changes{insert: 1})
			equal(f, "later changes to the target", hazards(f.plan(), engine.HazardDDL), nil)
		})
	})
}

func TestANotNullOfTheUsersOwnIsNeverTakenOff(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.source(requiredSales)
		f.target(requiredSales + ", PRIMARY KEY (id)")
		f.addDaily(1, 2)
		f.load()
		f.table.Columns = []engine.Column{{Name: "id"}, {Name: "modified"}}
		f.addDaily(3, 3)
		f.refuses("customer", "requires")
	})
}

func TestASharedTargetAndAViewGiveNoNotNull(t *testing.T) {
	onEach(t, func(f *fixture) {
		cases(f, map[string]func(*fixture){
			"shared": func(f *fixture) { f.profile.Tables = []engine.Table{f.sibling("other", "dst").table} },
			"view": func(f *fixture) {
				f.src.Exec("CREATE VIEW {recent} AS SELECT * FROM {src}")
				f.table.Source = f.src.Name("recent")
			},
		}, func(f *fixture, setUp func(*fixture)) {
			f.source(requiredSales)
			f.addDaily(1, 2)
			setUp(f)
			f.load()
			f.expect(f.targetTakesNull("customer"), "the target's customer is NOT NULL")
		})
	})
}

func TestThePlanShowsACollationThatIsNotTheDatabases(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.src.SkipOnBabelfish("its columns have another name for the database's collation")
		f.source("id " + f.src.Pick("TEXT", "text", "nvarchar(50)") + " NOT NULL, customer {:text}, modified {:timestamp}")
		if f.dst.Driver == engine.SQLServer && f.src.Driver != engine.SQLServer {
			f.hasHazard(f.plan(), engine.HazardDDL, "collation of id is Latin1_General_100_BIN2")
		} else if said := strings.Join(hazards(f.plan(), engine.HazardDDL), " "); hasWords(said, "collation") {
			f.Errorf("nothing is surprising, but the plan says: %s", said)
		}
	})
}
