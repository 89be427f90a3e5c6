package platforms

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/driver/sqlite"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".sql")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	wanted := strings.Split(strings.ReplaceAll(string(want), "\r\n", "\n")+"\nthe end", "\n")
	for i, line := range strings.Split(got+"\nthe end", "\n") {
		if line != wanted[i] {
			t.Errorf("%s:%d differs; -update accepts the change.\n got: %s\nwant: %s", path, i+1, line, wanted[i])
			return
		}
	}
}

// example has no target and no state yet. Its SQL is the same on any machine and on any day.
func example(t *testing.T) *project {
	t.Setenv("TIDEMARK_ACTOR", "etl")
	p := newProject(t, engine.SQLite, "id INTEGER PRIMARY KEY, customer TEXT, total DECIMAL(12,2), modified TIMESTAMP")
	p.table.Target = "dw.sales"
	p.sell(1, 2)
	return p
}

func exampleProcedure(t *testing.T, platform engine.Driver) string {
	p := example(t)
	p.adoptControlTable("{:timestamp}")
	return p.export(platform)
}

func TestGoldenFirstLoad(t *testing.T) {
	p := example(t)
	for _, driver := range engine.Drivers() {
		script := p.script(engine.LoadOptions{Dialect: driver})
		golden(t, string(driver)+"_first_load", withoutFolder(script, sqlite.Resolve(p.db.URL())))
	}
}

// withoutFolder takes a database's folder out of the name of its lock file.
func withoutFolder(sql, database string) string {
	return strings.ReplaceAll(sql, filepath.Dir(database)+string(filepath.Separator), "")
}

func TestGoldenProcedure(t *testing.T) {
	for _, platform := range microsoft {
		golden(t, string(platform)+"_procedure", exampleProcedure(t, platform))
	}
}

func TestGoldenVariants(t *testing.T) {
	for _, driver := range engine.Drivers() {
		d := dialectOf(driver)
		parts := []string{"-- Each variant shows only the steps that no earlier one has."}
		for _, v := range variants(d) {
			parts = append(parts, "-- ==== "+v.name+" ====")
			for _, step := range steps(v.program) {
				if text := "-- " + step.Title + "\n" + show(d, step.Statements...); !slices.Contains(parts, text) {
					parts = append(parts, text)
				}
			}
		}
		golden(t, string(driver)+"_variants", withoutFolder(strings.Join(parts, "\n\n")+"\n", sqlite.Resolve("dw.db")))
	}
}
