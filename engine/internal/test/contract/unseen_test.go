package contract

import (
	"net/url"
	"regexp"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// The tests in this file are of what a load cannot see, and so has to say.

// login makes a PostgreSQL login with no rights but those that the grants give to LOGIN.
func (f *fixture) login(db *testdb.DB, grants string) engine.Connection {
	f.Helper()
	connection := db.Reader()
	address, err := url.Parse(connection.URL)
	f.ok(err)
	db.Exec(loginWord.ReplaceAllString("REVOKE pg_read_all_data FROM LOGIN; GRANT USAGE ON SCHEMA dw TO LOGIN; "+grants, address.User.Username()))
	return connection
}

func TestRowSecurityIsPointedOutUnlessItHidesNothing(t *testing.T) {
	t.Parallel()
	src, dst := testdb.NewPair(t, engine.Postgres, engine.SQLite)
	f := newFixture(t, src, dst)
	f.seed(3)
	src.Exec("CREATE VIEW {as_owner} AS SELECT * FROM {src}; CREATE VIEW {as_reader} WITH (security_invoker) AS SELECT * FROM {src}")
	f.profile.Sources[0].Connection = f.login(src, "GRANT SELECT ON ALL TABLES IN SCHEMA dw TO LOGIN; ALTER TABLE {src} ENABLE ROW LEVEL SECURITY")
	for _, source := range []string{"src", "as_reader"} {
		f.table.Source = src.Name(source)
		f.warns("row security", source)
		f.mentions(f.verify().Warnings, "row security")
	}
	f.table.Source = src.Name("as_owner")
	f.load()
	f.quiet()
	src.Exec("CREATE POLICY everything ON {src} USING (true)")
	f.table.Source = src.Name("src")
	f.load()
	f.quiet()
}

func TestATriggerThatDropsAWriteIsPointedOut(t *testing.T) {
	where(t, func(_, target engine.Driver) bool { return target != engine.SQLServer }, func(f *fixture) {
		f.table.BatchRows, f.table.Deletes.When = 2, "total = 0"
		f.target(sales + ", PRIMARY KEY (id)")
		for event, row := range map[string]string{"INSERT": "NEW", "UPDATE": "NEW", "DELETE": "OLD"} {
			when := " WHEN (" + row + ".customer = 'dropped') "
			f.dst.Exec(f.dst.Pick(
				"CREATE TRIGGER on_"+event+" BEFORE "+event+" ON dst"+when+"BEGIN SELECT RAISE(IGNORE); END",
				"CREATE OR REPLACE FUNCTION {nothing}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; "+
					"CREATE TRIGGER on_"+event+" BEFORE "+event+" ON {dst} FOR EACH ROW"+when+"EXECUTE FUNCTION {nothing}()", ""))
		}
		f.loaded(5)
		f.edit(1, "kept", day(6))
		f.quiet()
		for n, change := range []func(){
			func() { f.add(row{6, "dropped", 1, day(7)}) },
			func() { f.edit(2, "dropped", day(8)) },
			func() {
				f.softDelete("id = 3", day(9))
				f.dst.Exec("DROP TRIGGER on_UPDATE" + f.dst.Pick("", " ON {dst}", "") + "; UPDATE {dst} SET customer = 'dropped' WHERE id = 3")
			},
		} {
			change()
			f.addDaily(10+n, 10+n)
			f.src.Exec("UPDATE {src} SET modified = ? WHERE modified > ?", day(20+n), day(6))
			f.mentions(f.load().Warnings, "trigger", "counts")
			f.src.Exec("UPDATE {src} SET customer = 'mended', modified = ? WHERE customer = 'dropped'", day(20+n))
			if n < 2 {
				f.quiet()
			}
		}
	})
}

func TestATriggerOfAPartitionIsSeen(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.dst.Exec(`CREATE TABLE {dst} (` + sales + `) PARTITION BY LIST (id);
			CREATE TABLE {part} PARTITION OF {dst} DEFAULT PARTITION BY LIST (id); CREATE TABLE {leaf} PARTITION OF {part} DEFAULT;
			CREATE FUNCTION {nothing}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
			CREATE TRIGGER dropping BEFORE INSERT ON {leaf} FOR EACH ROW EXECUTE FUNCTION {nothing}()`)
		f.seed(1)
		f.mentions(f.load().Warnings, "trigger")
	})
}

func TestVerifyCountsEachSideByItself(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.target(sales)
		f.loaded(3)
		f.dst.Exec("INSERT INTO {dst} SELECT * FROM {dst} WHERE id = 1")
		v := f.verify()
		equal(f, "repeated keys, and InStep", []any{v.Repeated, v.InStep()}, []any{int64(1), false})
		equal(f, "the count", v.Checks[0], engine.Check{Name: "counts agree", Detail: "3 in the source, 4 in the target"})
		equal(f, "the difference", v.Differences[0].Mismatch, engine.Repeated)
		equal(f, "the reason", f.why("1").Reason, engine.ReasonRepeated)
	})
}

// shops loads {src} into one target twice, as two tables that a constant tells apart.
func (f *fixture) shops() (north, south *fixture) {
	f.seed(3)
	north, south = f.sibling("north", "dst"), f.sibling("south", "dst")
	for _, shop := range []*fixture{north, south} {
		shop.table.Key = []string{"shop", "id"}
		shop.table.Columns = []engine.Column{{Name: "shop", Expr: "'" + shop.table.Name + "'"}, {Name: "id"}, {Name: "modified"}}
	}
	north.profile.Tables, south.profile.Tables = []engine.Table{south.table}, []engine.Table{north.table}
	north.load()
	south.load()
	return north, south
}

func TestTablesThatShareATargetLeaveEachOthersRowsAlone(t *testing.T) {
	everywhere(t, func(f *fixture) {
		north, south := f.shops()
		north.verifies(differences{})
		_, warned := north.finding("same target")
		f.expect(!warned, "doctor warns of keys that cannot meet")
		f.src.Exec("DELETE FROM {src} WHERE id = 1")
		equal(f, "the repair", changesOf(north.repair(engine.RepairOptions{DeleteExtra: true})), changes{remove: 1})
		south.verifies(differences{extra: 1})
	})
}

func TestAMassDeletionIsMeasuredAgainstATablesOwnRows(t *testing.T) {
	onEach(t, func(f *fixture) {
		north, _ := f.shops()
		f.dst.Exec("INSERT INTO {dst} SELECT CASE WHEN n <= 150 THEN 'north' ELSE 'south' END, n + 10, NULL FROM " + f.dst.Series(1000))
		north.fails(second(north.tryRepair(engine.RepairOptions{DeleteExtra: true})), "150 rows", "--allow-mass-delete")
	})
}

func TestTablesWhoseRowsCannotBeToldApartDeleteNoExtraRows(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.profile.Tables = []engine.Table{f.sibling("feed", "dst").table}
		f.loaded(2)
		f.finds("feed", "same target")
		f.rejects(second(f.tryRepair(engine.RepairOptions{DeleteExtra: true})), "feed", "constant")
	})
}

func TestOneTablesReloadDoesNotHideAnothersLoss(t *testing.T) {
	onEach(t, func(f *fixture) {
		north, south := f.shops()
		f.dst.Exec("DELETE FROM {dst}")
		north.resetFully()
		north.load()
		south.refuses("emptied")
		south.repair(engine.RepairOptions{})
		south.load()
		equal(f, "rows", f.targetRows(), 6)
	})
}

func TestALoginThatFindsNoStateIsToldThatItMayNotSeeIt(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.loaded(2)
		f.profile.StateSchema = ""
		f.mentions(f.status().Warnings, "may not be able to see", "state_schema")
	})
}

func TestTheAdviceOnAColumnThatIsNoLongerLoadedClearsIt(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loaded(2)
		f.table.Columns = []engine.Column{{Name: "id"}, {Name: "total"}, {Name: "modified"}}
		warnings := f.load().Warnings
		f.expect(len(warnings) == 1, "want one warning, got %q", warnings)
		f.dst.Exec(updateIn.FindString(warnings[0]))
		equal(f, "values left", f.dst.Int("SELECT COUNT(customer) FROM {dst}"), 0)
	})
}

var (
	loginWord = regexp.MustCompile(`\bLOGIN\b`)
	updateIn  = regexp.MustCompile(`UPDATE .*`)
)

func TestATargetOfTheSameNameInAnotherSchemaIsNotShared(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source == target && target != engine.SQLite }, func(f *fixture) {
		f.profile.Tables = []engine.Table{f.sibling("elsewhere", "dst").table}
		f.profile.Tables[0].Target = "dst"
		f.loaded(3)
		f.src.Exec("DELETE FROM {src} WHERE id = 2")
		equal(f, "the repair", changesOf(f.repair(engine.RepairOptions{DeleteExtra: true})), changes{remove: 1})
	})
}
