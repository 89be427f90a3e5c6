package platforms

import (
	"database/sql"
	"regexp"
	"strings"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
	"tidemark/engine/internal/watermark"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// project loads {src} into {dst}, in one database.
type project struct {
	*testing.T
	db      *testdb.DB
	profile engine.Profile
	table   *engine.Table
	opened  *engine.Engine
}

const sales = "id {:bigint} PRIMARY KEY, customer {:text}, total {:decimal}, modified {:timestamp}"

func newProject(t *testing.T, driver engine.Driver, sourceColumns string) *project {
	db := testdb.New(t, driver)
	db.Exec("CREATE TABLE {src} (" + sourceColumns + ")")
	profile := db.Profile(engine.Table{Name: "sales", Source: db.Name("src"), Target: db.Name("dst"), Key: []string{"id"}, Watermark: "modified"})
	return &project{T: t, db: db, profile: profile, table: &profile.Tables[0]}
}

// onServer runs beside other tests on the T-SQL server, or skips.
func onServer(t *testing.T, sourceColumns string) *project {
	t.Parallel()
	return newProject(t, engine.SQLServer, sourceColumns)
}

func (p *project) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) fails(err error, words string) {
	p.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		p.Fatalf("got the error %v, want one with %q", err, words)
	}
}

// engine fixes the configuration on first use.
func (p *project) engine() *engine.Engine {
	p.Helper()
	if p.opened == nil {
		e, err := engine.Open(p.profile, engine.Options{})
		p.ok(err)
		p.Cleanup(func() { e.Close() })
		p.opened = e
	}
	return p.opened
}

func day(n int) time.Time { return time.Date(2025, time.January, n, 10, 0, 0, 0, time.UTC) }

// sell adds sales, each modified on the day of its number.
func (p *project) sell(ids ...int) {
	p.Helper()
	for _, id := range ids {
		p.db.Insert("src", []any{id, "João", id, day(id)})
	}
}

func (p *project) adoptControlTable(markType string) {
	p.db.Exec("CREATE TABLE {control} (name varchar(128) NOT NULL PRIMARY KEY, mark " + markType + " NOT NULL)")
	p.db.Insert("control", []any{"sales", "1900-01-01"})
	p.profile.Control = &engine.Control{Table: p.db.Name("control"), NameColumn: "name", WatermarkColumn: "mark"}
}

func (p *project) export(dialect engine.Driver) string {
	p.Helper()
	text, err := p.engine().Export(p.Context(), "sales", engine.ExportOptions{As: engine.Procedure, Dialect: dialect})
	p.ok(err)
	return text
}

func (p *project) script(o engine.LoadOptions) string {
	p.Helper()
	plan, err := p.engine().PlanLoad(p.Context(), "sales", o)
	p.ok(err)
	return plan.Script()
}

func (p *project) load() {
	p.Helper()
	_, err := p.engine().Load(p.Context(), "sales", engine.LoadOptions{}, nil)
	p.ok(err)
}

// session is a client that stays connected, as one in a scheduler's pool does.
type session struct {
	*project
	conn *sql.Conn
}

func (p *project) connect() session {
	p.Helper()
	client, err := sql.Open("sqlserver", p.db.URL())
	p.ok(err)
	conn, err := client.Conn(p.Context())
	p.ok(err)
	p.Cleanup(func() {
		conn.Close()
		client.Close()
	})
	return session{p, conn}
}

var batchEnd = regexp.MustCompile(`(?m)^GO$`)

func (s session) send(script string) error {
	for _, batch := range batchEnd.Split(script, -1) {
		if _, err := s.conn.ExecContext(s.Context(), batch); err != nil {
			return err
		}
	}
	return nil
}

// install creates the exported procedure.
func (p *project) install() session {
	p.Helper()
	s := p.connect()
	p.ok(s.send(p.export("")))
	return s
}

func (s session) call() error { return s.send("EXEC " + s.db.Table("tidemark_load_sales") + ";") }

// calls runs the procedure, and checks what it logged.
func (s session) calls(want changes) engine.Run {
	s.Helper()
	s.ok(s.call())
	return s.logged(want)
}

type changes struct{ insert, update, remove int64 }

func (p *project) history() []engine.Run {
	p.Helper()
	runs, err := p.engine().History(p.Context(), "sales", 0)
	p.ok(err)
	if len(runs) == 0 {
		p.Fatal("the history is empty")
	}
	return runs
}

func (p *project) logged(want changes) engine.Run {
	p.Helper()
	run := p.history()[0]
	got := changes{run.Inserted, run.Updated, run.Deleted}
	if run.Status != engine.OK || got != want || run.Read != run.Inserted+run.Updated+run.Deleted+run.Unchanged {
		p.Fatalf("the log has %+v, want ok and %+v", run, want)
	}
	return run
}

func (p *project) loggedFailure(words string) {
	p.Helper()
	if run := p.history()[0]; run.Status != engine.Failed || !strings.Contains(run.Error, words) || run.After != run.Before {
		p.Fatalf("the log has %+v, want a failure with %q that left the watermark", run, words)
	}
}

func (p *project) movedTo(run engine.Run, want time.Time) {
	p.Helper()
	if got, _ := watermark.ParseMoment(string(run.After)); !got.Time.Equal(want) {
		p.Fatalf("the watermark is %q, want %s", run.After, want)
	}
}

// mirrors checks that the target holds the source's rows that meet a condition.
func (p *project) mirrors(condition string) {
	p.Helper()
	if diff := testdb.Diff(p.db, "SELECT * FROM {src} WHERE "+condition, p.db, "SELECT * FROM {dst}"); diff != "" {
		p.Fatalf("the source (-) and the target (+) differ:\n%s", diff)
	}
}

const all = "1 = 1"
