//go:build unix

package speed

import (
	"fmt"
	"os/exec"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

func BenchmarkSQLite(b *testing.B) {
	need(b, "sqlite3")
	const rows = 1_000_000
	binary, source := build(b), testdb.NewDurable(b, engine.SQLite)
	fillSource(source, rows)
	var load, shell series
	for range rounds {
		target, byHand := testdb.NewDurable(b, engine.SQLite), testdb.NewDurable(b, engine.SQLite)
		create(target, "dst")
		create(byHand, "dst")
		shell.time(b, exec.Command("sqlite3", byHand.URL(), "ATTACH "+source.Literal(source.URL())+" AS erp; INSERT INTO dst SELECT * FROM erp.src"))
		newProject(b, binary, source, target, target.URL()).call(&load, "run", counts{Inserted: rows})
		arrived(b, source, byHand, "dst")
		arrived(b, source, target, "dst")
	}
	fmt.Println()
	report("first load, file to file", &load, &shell)
}
