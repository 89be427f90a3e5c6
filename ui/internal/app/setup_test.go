package app_test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func enters(n int) []string { return slices.Repeat([]string{"enter"}, n) }

func TestWithNoConfigurationTheDemoIsOffered(t *testing.T) {
	p := project{t, t.TempDir()}
	p.workbench(80, 24).sees("Try the demo", "Add a profile").press("enter").sees("vendas", "159")
	if files, _ := os.ReadDir(p.dir); len(files) > 0 {
		t.Fatalf("the demo wrote %s into the current project", files[0].Name())
	}
	if u := p.workbench(80, 24).press("q"); !u.quit {
		t.Fatal("q did not quit")
	}
}

func TestFromNothingToAFirstLoad(t *testing.T) {
	p := project{t, t.TempDir()}
	p.exec(`CREATE TABLE origem_vendas (id INTEGER PRIMARY KEY, total REAL, alterado_em DATETIME);
		INSERT INTO origem_vendas VALUES (1, 9.5, '2024-03-01 10:00:00'), (2, 3, NULL)`)
	u := p.workbench(80, 24).press("j", "enter").sees("New profile")
	u.press("local", "enter", "G", "enter", "demo.db").press(enters(5)...).sees("Connected: SQLite").press("enter")
	u.sees("No tables yet")

	u.press("n").sees("> origem_vendas").press("enter").sees("> vendas", "> dw_vendas")
	u.press(enters(3)...).sees("[x] id", "> alterado_em")
	u.press("enter", "enter", "7d", "enter", "right", "enter", "total > 0").press(enters(26)...).sees("Doctor on vendas", "NULL").press("enter")
	contains(t, p.read("tidemark.yaml"), "path: demo.db", "source: origem_vendas", "watermark: alterado_em", "total > 0")

	u.press("l").sees("ddl", "full-load").press("y").sees("+2 new")
	p.expect("SELECT COUNT(*) FROM dw_vendas", "2")
}

func TestRegisteringSomeColumns(t *testing.T) {
	p := newProject(t, `CREATE TABLE pessoas (id INTEGER PRIMARY KEY, nome TEXT, nif TEXT);
		INSERT INTO pessoas VALUES (1, 'Ana', '123'), (2, 'Rui', '456'), (3, 'Eva', '789')`, "")
	u := p.workbench(80, 24).press("n").press(enters(6)...).press("right").press(enters(9)...)
	u.press("many", "enter").sees("type a whole number")
	u.press("ctrl+u", "2", "enter", "dev").press(enters(16)...).sees("Columns to load", "[x] nif")
	u.press("x", "enter").sees("the key needs id")
	u.press("x", "G", "x", "enter").sees("Doctor on pessoas").press("enter")
	contains(t, p.read("tidemark.yaml"), "batch_rows: 2", "profiles: [dev]", "exclude: [nif]")

	u.press("l").sees("3 rows of the source").press("y").sees("+3 new")
	p.expect("SELECT group_concat(name) FROM pragma_table_info('dw_pessoas')", "id,nome")
}

func TestRegisteringTablesThatHaveNoWatermarkOrNoKey(t *testing.T) {
	p := newProject(t, `CREATE TABLE cores (cor TEXT PRIMARY KEY, nome TEXT); INSERT INTO cores VALUES ('r', 'rubro'), ('v', 'verde');
		CREATE TABLE notas (texto TEXT); INSERT INTO notas VALUES ('a'), ('a')`, "")
	u := p.workbench(80, 24).press("n").press(enters(3)...).sees("> compare: no watermark").press(enters(4)...).sees("Doctor on cores").press("enter")
	u.press("l").sees("mode", "compare", "2 rows of the source").press("y").sees("+2 new")
	p.exec("DELETE FROM cores WHERE cor = 'r'")
	u.press("r").sees("not counted", "deletes checked").press("X").sees("cores has no watermark")
	u.press("1").sees("-1 deleted", "every row is compared", "rubro").press("esc")

	u.press("n").press(enters(3)...).sees("> replace: no key").press(enters(2)...).sees("Doctor on notas").press("enter")
	u.press("l", "y").sees("+2 new")
	contains(t, p.read("tidemark.yaml"), "mode: compare", "key: [cor]", "mode: replace")
	p.expect("SELECT COUNT(*) FROM dw_notas", "2")
}

func TestEditsKeepCommentsAndNoPasswordIsWritten(t *testing.T) {
	p := demoProject(t)
	u := p.workbench(80, 24).press("shift+tab", "n", "dev", "enter").sees("a profile of that name already")
	u.press("2", "enter", "j", "j", "j", "enter", "${NO_SUCH_HOST}").press(enters(4)...).press("hunter2").misses("hunter2")
	u.press(enters(7)...).sees("NO_SUCH_HOST", "Back to the form").press("j", "enter").misses("hunter2")
	config := p.read("tidemark.yaml")
	contains(t, config, "dev2:", "driver: postgres", "password: ", "# Stock has a composite key")
	if strings.Contains(config, "hunter2") {
		t.Fatalf("the password is in the file:\n%s", config)
	}

	u.press("esc", "D").sees("Remove dev2?").press("y").misses("dev2 postgres")
	u.press("g", "e", "enter", "enter", "right").press(enters(5)...).sees("dev sqlite demo.db PROD")
	u.press("t").sees("Connected: SQLite").press("esc", "tab", "D", "y").misses("vendas 20")
	contains(t, p.read("tidemark.yaml"), "# Stock has a composite key")
}

func TestAProfileTakesAControlTableAndALockTimeout(t *testing.T) {
	p := newProject(t, "CREATE TABLE controlo (tabela TEXT PRIMARY KEY, marca DATETIME)", "")
	u := p.workbench(80, 24).press("shift+tab", "e").press(enters(5)...)
	u.press("right", "enter", "controlo", "enter", "tabela", "enter", "marca", "enter", "enter", "soon", "enter")
	u.sees(`lock_timeout cannot be "soon"`, "> Back to the form").press(enters(11)...)
	u.press("ctrl+u", "45s", "enter").sees("Connected: SQLite").press("enter")
	contains(t, p.read("tidemark.yaml"), "table: controlo", "watermark_column: marca", "lock_timeout: 45s")
}

func TestLoadingFromAnotherDatabase(t *testing.T) {
	erp := newProject(t, "CREATE TABLE artigos (id INTEGER PRIMARY KEY); INSERT INTO artigos VALUES (1), (2)", "")
	p := newProject(t, "CREATE TABLE notas (id INTEGER PRIMARY KEY)", "")
	u := p.workbench(80, 24).press("shift+tab", "s").sees("Sources of dev", "> Add a source")
	u.press("enter", "erp", "enter", "G", "enter", "typo.db", "enter").sees("typo.db", "Save it anyway").press("G", "enter")
	u.press("s", "enter", "ERP", "enter").sees("a source of that name already").press("esc")

	u.press("s", "j").sees("> Edit erp SQLite typo.db").press("enter", "enter", "ctrl+u", erp.path("demo.db"), "enter")
	u.sees("Source erp: SQLite").press("enter")
	u.press("tab", "n").sees("Where is the source?").press("j", "enter").sees("> artigos").press(enters(8)...)
	u.press("l", "y").sees("+2 new")
	p.expect("SELECT COUNT(*) FROM dw_artigos", "2")

	u.press("shift+tab", "s", "G", "enter", "y").sees(`table "artigos" reads from "erp"`).press("esc")
	u.press("tab", "D", "y", "shift+tab", "s", "G", "enter").sees("Remove erp?").press("y")
	u.sees("✓ artigos load") // still the selected profile's run, though it has reconnected
	if config := p.read("tidemark.yaml"); strings.Contains(config, "erp") {
		t.Fatalf("the source is still there:\n%s", config)
	}
}

func TestASourcesPasswordStaysOutOfTheFile(t *testing.T) {
	p := newProject(t, "CREATE TABLE notas (id INTEGER PRIMARY KEY)", "")
	u := p.workbench(80, 24).press("shift+tab", "s", "enter", "erp", "enter", "j", "j", "j", "enter", "${NO_SUCH_HOST}")
	u.press(enters(4)...).press("hunter2").press(enters(3)...).sees("NO_SUCH_HOST").press("j", "enter").misses("hunter2")
	config := p.read("tidemark.yaml")
	contains(t, config, "erp:", "password: ")
	if strings.Contains(config, "hunter2") {
		t.Fatalf("the password is in the file:\n%s", config)
	}
}

func TestRegisteringOffersTheControlTablesRows(t *testing.T) {
	p := newProject(t, `CREATE TABLE controlo (tabela TEXT PRIMARY KEY, marca DATETIME NOT NULL);
		INSERT INTO controlo VALUES ('vendas', '2024-03-02 00:00:00');
		CREATE TABLE artigos (id INTEGER PRIMARY KEY);
		CREATE TABLE origem_vendas (id INTEGER PRIMARY KEY, alterado_em DATETIME);
		INSERT INTO origem_vendas VALUES (1, '2024-03-01 10:00:00'), (2, '2024-03-03 10:00:00')`,
		"    control: {table: controlo, name_column: tabela, watermark_column: marca}\n")
	u := p.workbench(80, 24).press("n").sees("> vendas watermark 2024-03-02").press("enter").sees("> origem_vendas")
	u.press(enters(9)...).sees("> vendas", "2024-03-02 00:00:00")
}

func TestAFailedConnectionStaysOnScreenUntilItIsMended(t *testing.T) {
	p := demoProject(t)
	config := p.read("tidemark.yaml")
	p.write(strings.Replace(config, "path: demo.db", "path: ${NO_SUCH_PATH}", 1))
	u := p.workbench(80, 24).sees("NO_SUCH_PATH", "r tries again").press("l").sees("Not connected to dev")

	p.write("profiles: [")
	u.press("r").sees("The configuration was not read").press("esc")
	p.write(config)
	u.press("r").sees("159 ok")
}
