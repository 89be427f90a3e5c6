package contract

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// newcomer is the fixture under logins that can connect, and have been granted nothing.
func (f *fixture) newcomer() *fixture {
	n := newFixture(f.T, f.src, f.dst)
	n.table, n.profile = f.table, f.profile
	_, n.profile.Connection = f.dst.Login()
	if f.across() {
		n.profile.Sources = slices.Clone(f.profile.Sources)
		_, n.profile.Sources[0].Connection = f.src.Login()
	}
	for _, db := range []*testdb.DB{f.src, f.dst} {
		if db.Driver == engine.Postgres {
			db.Exec("REVOKE TEMPORARY ON DATABASE " + db.Text("SELECT current_database()") + " FROM PUBLIC")
			continue
		}
		// Babelfish drops no user that a table has a grant for.
		f.Cleanup(func() {
			for _, table := range db.Tables() {
				db.Exec("DROP TABLE {" + table + "}")
			}
		})
	}
	return n
}

// notOnBabelfish matches the grants that it does not have, and does not need.
var notOnBabelfish = regexp.MustCompile(`(?m)^(GRANT (CREATE TABLE|VIEW SERVER STATE) .*|USE master;)$`)

// getGrants has an administrator run exactly what the login's own engine writes.
func (f *fixture) getGrants() (text string) {
	f.Helper()
	for _, script := range f.grants("") {
		text += f.grant(script)
	}
	return text
}

func (f *fixture) grants(login string) []engine.Grants {
	f.Helper()
	scripts, err := f.engine().Grants(f.Context(), []string{f.table.Name}, engine.GrantsOptions{Login: login})
	f.ok(err)
	return scripts
}

// grant runs a script as the administrator of its database.
func (f *fixture) grant(script engine.Grants) string {
	f.Helper()
	dba, text := *f, script.Text
	if script.Source != "" {
		dba.dst = f.src
	}
	if dba.dst.Babelfish {
		text = notOnBabelfish.ReplaceAllString(text, "")
	}
	f.ok(dba.paste(text))
	return script.Text
}

// seedWithDeletes leaves the deletes out on Babelfish, where only the database's owner can have SQL described.
func (f *fixture) seedWithDeletes() {
	if f.seed(3); !f.src.Babelfish {
		f.table.Deletes.When = "total = 0"
	}
}

func (f *fixture) loadsAndFollows(target string) {
	f.Helper()
	f.loads(changes{insert: 3})
	f.edit(1, "Inês", day(4))
	want := changes{update: 1}
	if f.table.Deletes.When != "" {
		f.softDelete("id = 2", day(4))
		want.remove = 1
	}
	f.loads(want)
	f.verifies(differences{})
	f.same("SELECT id, customer FROM {src} WHERE total <> 0", "SELECT id, customer FROM "+target)
	for _, finding := range f.doctor() {
		f.expect(finding.Code != "permission", "doctor finds: %s", finding.Message)
	}
}

func betweenServers(source, target engine.Driver) bool {
	return source != engine.SQLite && target != engine.SQLite
}

func TestAFirstLoadWorksWithExactlyThePrintedGrants(t *testing.T) {
	where(t, betweenServers, func(f *fixture) {
		f.dst.SkipOnBabelfish("it grants no ALTER on a schema")
		f.table.Staging = f.dst.Name("stg")
		f.seedWithDeletes()
		etl := f.newcomer()
		etl.explains(second(etl.tryLoad(engine.LoadOptions{})))
		etl.getGrants()
		etl.loadsAndFollows("{dst}")
	})
}

func TestTheGrantsCreateAMissingSchemaForTheLogin(t *testing.T) {
	where(t, betweenServers, func(f *fixture) {
		own := f.dst.Schema + "_own"
		f.table.Target, f.profile.StateSchema = own+".dst", own
		f.seedWithDeletes()
		etl := f.newcomer()
		if f.dst.Driver == engine.SQLServer {
			f.Cleanup(func() {
				for _, table := range []string{"dst", "tidemark_state", "tidemark_runs", "tidemark_version"} {
					f.dst.Exec("DROP TABLE IF EXISTS " + own + "." + table)
				}
				f.dst.Exec("DROP SCHEMA " + own)
			})
		}
		etl.getGrants()
		etl.loadsAndFollows(own + ".dst")
	})
}

func TestTablesThatExistNeedNoRightToCreateAny(t *testing.T) {
	where(t, betweenServers, func(f *fixture) {
		f.seedWithDeletes()
		f.target(sales + ", line " + f.dst.Pick("", "serial", "int IDENTITY") + ", PRIMARY KEY (id)")
		f.resetFully() // creates the state tables
		etl := f.newcomer()

		// Only an administrator is shown the tables of a T-SQL database before any grant.
		text := f.grant(f.grants(userOf(f, etl.profile.Connection))[0])
		f.expect(!regexp.MustCompile(`CREATE|ALTER|SCHEMA::`).MatchString(text), "too much is granted:\n%s", text)
		if f.across() {
			f.grant(f.grants(userOf(f, etl.profile.Sources[0].Connection))[1])
		}
		etl.loadsAndFollows("{dst}")
	})
}

func userOf(f *fixture, c engine.Connection) string {
	address, err := url.Parse(c.URL)
	f.ok(err)
	return address.User.Username()
}

func TestOnlyTheListedColumnsAreGranted(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.table.Columns = []engine.Column{{Name: "id"}, {Name: "buyer", From: "customer"}}
		f.seed(3)
		etl := f.newcomer()
		f.mentions(strings.Split(etl.getGrants(), "\n"), `GRANT SELECT ("id", "customer", "modified")`)
		etl.loads(changes{insert: 3})
	})
}

func TestTheGrantsLetANewColumnBeAdded(t *testing.T) {
	where(t, betweenServers, func(f *fixture) {
		f.dst.SkipOnBabelfish("it grants no ALTER on a table")
		f.table.OnNewColumn = engine.AddNewColumn
		f.gainColumn()
		etl := f.newcomer()
		etl.getGrants()
		etl.load()
		f.expect(slices.Contains(f.dst.Columns("dst"), "region"), "the target has %q", f.dst.Columns("dst"))
	})
}

func TestAReadOnlyProfileIsGrantedOnlyToRead(t *testing.T) {
	where(t, within(engine.Postgres), func(f *fixture) {
		f.loaded(2)
		f.profile.ReadOnly = true
		viewer := f.newcomer()
		text := viewer.getGrants()
		f.expect(!regexp.MustCompile(`INSERT|UPDATE|CREATE|TEMP`).MatchString(text), "too much is granted:\n%s", text)
		viewer.verifies(differences{})
	})
}

func TestTheGrantsSufficeForEveryWayOfFollowingHardDeletes(t *testing.T) {
	onEach(t, func(f *fixture) {
		if f.dst.Driver == engine.SQLite {
			f.Skip("SQLite has no logins")
		}
		cases(f, modes, func(f *fixture, mode engine.Mode) {
			f.followMissing()
			f.table.Mode = mode
			f.loaded(3)
			f.src.Exec("DELETE FROM {src} WHERE id = 2")
			etl := f.newcomer()
			login, err := url.Parse(etl.profile.Connection.URL)
			f.ok(err)
			f.grant(f.grants(login.User.Username())[0])
			etl.loads(changes{remove: 1})
		})
	})
}

func TestThePrintedGrantsCoverTheJournalAnUndoAndRejects(t *testing.T) {
	where(t, within(engine.Postgres), func(f *fixture) {
		f.table.Journal, f.table.OnBadRow = week, engine.RejectBadRow
		f.seed(3)
		f.strictTarget()
		f.load()
		f.ok(f.engine().Pause(f.Context(), f.table.Name, ""))
		etl := f.newcomer()
		etl.getGrants()
		etl.ok(etl.engine().Resume(f.Context(), f.table.Name))
		f.add(row{4, "Inês", -1, day(4)}, sale(5, day(5)))
		etl.undoes(func() { equal(f, "the rejects", etl.load().Rejected, 1) })
	})
}
