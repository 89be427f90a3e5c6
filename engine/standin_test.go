package engine_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// standIn keeps what it is sent, and answers so that a look goes on to its next query.
type standIn struct {
	db.Conn
	server db.Server
	// src is the source. The target has the same columns.
	src, dst schema.Table
	// answer overrules the usual cell for an expression, if it gives one.
	answer func(expr string) any
	// noKey makes the key that why asks for absent.
	noTemps, noSnapshots, noKey bool
	// control gives the profile an adopted control table.
	control bool
	mu      sync.Mutex
	sent    []string
}

func newStandIn(platform engine.Driver) *standIn {
	d := tsql.Dialect(tsql.Platform(platform))
	columns := []schema.Column{
		{Name: "shop", Type: sqlgen.Varchar(d, 10)}, {Name: "id", Type: sqlgen.BigInt(d)},
		{Name: "born", Type: sqlgen.Varchar(d, 0), Nullable: true}, {Name: "modified", Type: tsql.TypeOf("datetime2", 0, 0, 6, ""), Nullable: true},
	}
	table := schema.Table{Exists: true, Hashed: true, Columns: columns}
	s := &standIn{server: db.Server{Platform: string(platform), Database: "dw", Collation: "Latin1_General_100_BIN2_UTF8"}, src: table, dst: table}
	s.dst.Columns = slices.Clone(columns)
	return s
}

func (s *standIn) open(t *testing.T, table engine.Table) *engine.Engine {
	t.Helper()
	nowhere := engine.Connection{Driver: engine.SQLServer, Host: "127.0.0.1", Port: 1, User: "etl", Password: "secret"}
	table.Name, table.Source, table.Target, table.Key = "sales", "src", "dst", []string{"shop", "id"}
	if table.Watermark == "" {
		table.Watermark = "modified"
	}
	profile := engine.Profile{Connection: nowhere, Sources: []engine.Source{{Name: "erp", Connection: nowhere}}, Tables: []engine.Table{table}}
	if s.control {
		profile.Control = &engine.Control{Table: "control", NameColumn: "shop", WatermarkColumn: "modified"}
	}
	e, err := engine.Open(profile, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	e.Replace(s)
	return e
}

func (*standIn) Raw() db.RawCopier { return nil }
func (*standIn) Pin(bool)          {}
func (*standIn) Reusable() bool    { return true }
func (*standIn) Close() error      { return nil }

func (*standIn) LockHolder(context.Context, string) (string, error) { return "", nil }

func (*standIn) Denied(context.Context, schema.Table, ...string) ([]string, error) { return nil, nil }

func (s *standIn) record(sql string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, sql)
}

func (s *standIn) Server() db.Server { return s.server }

func (s *standIn) Tables(_ context.Context, names ...schema.Name) (tables []schema.Table, _ error) {
	for _, name := range names {
		table := map[string]schema.Table{"src": s.src, "dst": s.dst, "control": s.src}[name.Table]
		table.Name, table.Exists = schema.Name{Schema: "dw", Table: name.Table}, table.Exists || strings.HasPrefix(name.Table, "tidemark_")
		tables = append(tables, table)
	}
	return tables, nil
}

func (*standIn) Clock(context.Context) (time.Time, error) { return time.Now().UTC(), nil }

func (*standIn) ResultColumns(context.Context, string) ([]schema.Column, error) { return nil, nil }

func (s *standIn) OpenTransactions(context.Context, string) ([]db.Transaction, error) {
	if s.server.Replica {
		return nil, db.Errorf(db.Hidden, "a replica")
	}
	return nil, nil
}

func (s *standIn) Explain(_ context.Context, query string) (string, error) {
	s.record(query)
	return "", nil
}

func (s *standIn) Exec(_ context.Context, statements ...db.Statement) (int64, error) {
	if s.noTemps {
		return 0, db.Errorf(db.Forbidden, "no temporary tables")
	}
	for _, statement := range statements {
		s.record(statement.SQL)
	}
	return 0, nil
}

func (*standIn) Copy(_ context.Context, _ db.Destination, rows db.RowSource) (int64, error) {
	for {
		if _, err := rows.Next(); err != nil {
			return 1, nil //nolint:nilerr // The reader reports its own errors.
		}
	}
}

var (
	nested  = regexp.MustCompile(`\([^()]*\)`)
	from    = regexp.MustCompile(`\n *FROM `)
	nullIn  = regexp.MustCompile(`^(watermark_column|definition|held_\w+|resume_from|warnings|timings|NULL)$`)
	datedIn = regexp.MustCompile(`(?s)^(watermark|watermark_\w+|started_at|(s\.)?\[modified\]( AS .*)?|\(\s*SELECT MAX\(\[modified.*|M..\((CASE.*)?(\[modified\]|s.tidemark_mark).*)$`)
)

// selected lists the expressions of a query's outermost SELECT.
func selected(query string) (exprs []string) {
	_, query, _ = strings.Cut(query, "SELECT ")
	outline := query
	for nested.MatchString(outline) {
		outline = nested.ReplaceAllStringFunc(outline, func(inner string) string { return strings.Repeat("_", len(inner)) })
	}
	outline = from.Split(outline, 2)[0]
	for expr := range strings.SplitSeq(outline, ",") {
		exprs, query = append(exprs, strings.TrimPrefix(strings.TrimSpace(query[:len(expr)]), "TOP (1) ")), query[min(len(expr)+1, len(query)):]
	}
	if exprs[0] == "*" {
		return selected(query)
	}
	return exprs
}

func (s *standIn) Query(_ context.Context, query db.Statement, each func([]any) error) error {
	s.record(query.SQL)
	if s.noSnapshots && strings.Contains(query.SQL, "SNAPSHOT") {
		return db.Errorf(db.Unsupported, "snapshot isolation is not allowed in erp")
	}
	if s.noKey && strings.Contains(query.SQL, "@key_0") {
		return nil
	}
	exprs, actions := selected(query.SQL), []string{""}
	if strings.HasSuffix(exprs[0], "s.tidemark_action") {
		actions = []string{sqlgen.Insert, sqlgen.Update, sqlgen.Delete}
	}
	for _, action := range actions {
		cells := make([]any, len(exprs))
		for i, expr := range exprs {
			switch {
			case s.answer != nil && s.answer(expr) != nil:
				cells[i] = s.answer(expr)
			case i == 0 && action != "":
				cells[i] = action
			case expr == "kind":
				cells[i] = "load"
			case nullIn.MatchString(expr), strings.Contains(expr, "[control]"):
			case datedIn.MatchString(expr):
				cells[i] = "2025-01-01 00:00:00"
			default:
				cells[i] = int64(1)
			}
		}
		if err := each(cells); err != nil {
			return err
		}
	}
	return nil
}
