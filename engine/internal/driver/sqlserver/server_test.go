package sqlserver

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"tidemark/engine/internal/db"
)

const serverVariable = "TIDEMARK_TEST_MSSQL"

func serverConfig(t *testing.T) db.Config {
	t.Helper()
	url := os.Getenv(serverVariable)
	if url == "" {
		t.Skip(serverVariable + " names no server")
	}
	return db.Config{Driver: sqlServer, URL: url, LockTimeout: 30 * time.Second}
}

func dial(ctx context.Context, config db.Config) (db.Conn, error) {
	connector, err := NewConnector(config)
	if err != nil {
		return nil, err
	}
	return connector.Connect(ctx)
}

func connectWith(t *testing.T, config db.Config) *conn {
	t.Helper()
	c, err := dial(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c.(*conn)
}

func connect(t *testing.T) *conn {
	t.Helper()
	return connectWith(t, serverConfig(t))
}

func uniqueName() string { return "tm_" + strings.ToLower(rand.Text()[:10]) }

// newSchema makes a schema, in which "$" stands for its name in the statements. Each pair of them
// creates an object and drops it again.
func newSchema(t *testing.T, c *conn, pairs ...[2]string) string {
	t.Helper()
	name := uniqueName()
	for _, pair := range append([][2]string{{"CREATE SCHEMA $", "DROP SCHEMA $"}}, pairs...) {
		run(t, c, strings.ReplaceAll(pair[0], "$", name))
		t.Cleanup(func() {
			if pair[1] != "" {
				_, err := c.Exec(context.Background(), db.Statement{SQL: strings.ReplaceAll(pair[1], "$", name)})
				must(t, err)
			}
		})
	}
	return name
}

// connectGranted makes a schema with a table t (n int), and connects as a login that has one privilege on it.
func connectGranted(t *testing.T, owner *conn, privilege string) (c *conn, schemaName string) {
	t.Helper()
	config := serverConfig(t)
	config.User, config.Password = uniqueName(), "Limited_pw1"
	run(t, owner, "CREATE LOGIN "+config.User+" WITH PASSWORD = '"+config.Password+"'")
	// The server refuses to drop a login until it has seen the last of its sessions end.
	t.Cleanup(func() {
		for range 50 {
			if _, err := owner.Exec(context.Background(), db.Statement{SQL: "DROP LOGIN " + config.User}); err == nil {
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	schemaName = newSchema(t, owner,
		[2]string{"CREATE USER $_user FOR LOGIN " + config.User, "DROP USER $_user"},
		[2]string{"CREATE TABLE $.t (n int)", "DROP TABLE $.t"},
		[2]string{"GRANT " + privilege + " ON $.t TO $_user"})
	return connectWith(t, config), schemaName
}

func statements(texts ...string) []db.Statement {
	all := make([]db.Statement, len(texts))
	for i, text := range texts {
		all[i].SQL = text
	}
	return all
}

func run(t *testing.T, c *conn, texts ...string) int64 {
	t.Helper()
	count, err := c.Exec(t.Context(), statements(texts...)...)
	must(t, err)
	return count
}

func rowsOf(t *testing.T, c *conn, query string) []db.Row {
	t.Helper()
	rows, err := db.All(t.Context(), c, db.Statement{SQL: query})
	must(t, err)
	return rows
}

func countOf(t *testing.T, c *conn, table string) int64 {
	t.Helper()
	return rowsOf(t, c, "SELECT COUNT(*) FROM "+table)[0].Int(0)
}

func onBabelfish(t *testing.T, c *conn) bool {
	t.Helper()
	return strings.Contains(rowsOf(t, c, "SELECT @@VERSION")[0].Text(0), "Babelfish")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// wantError checks an error's class, and that its message or hint holds a text.
func wantError(t *testing.T, err error, class db.Class, text string) {
	t.Helper()
	e, ok := err.(*db.Error) //nolint:errorlint // The seam promises this very type.
	if !ok || e.Class != class || !strings.Contains(e.Message+e.Hint, text) {
		t.Errorf("got %#v, want class %d with %q", err, class, text)
	}
}

// sourceFunc is a db.RowSource.
type sourceFunc func() ([]any, error)

func (f sourceFunc) Next() ([]any, error) { return f() }

func sourceOf(rows ...[]any) db.RowSource {
	return sourceFunc(func() ([]any, error) {
		if len(rows) == 0 {
			return nil, io.EOF
		}
		row := rows[0]
		rows = rows[1:]
		return row, nil
	})
}
