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
	u.press("local", "enter", "G", "enter", "demo.db").press(enters(7)...).sees("Connected: SQLite").press("enter")
	u.sees("No tables yet")

	u.press("n").sees("> origem_vendas").press("enter").sees("> vendas", "> dw_vendas")
	u.press(enters(2)...).sees("[x] id", "> alterado_em")
	u.press("enter", "enter", "right", "enter", "total > 0").press(enters(8)...).sees("Doctor on vendas", "NULL").press("enter")
	contains(t, p.read("tidemark.yaml"), "path: demo.db", "source: origem_vendas", "watermark: alterado_em", "total > 0")

	u.press("l").sees("ddl", "full-load").press("y").sees("+2 new")
	p.expect("SELECT COUNT(*) FROM dw_vendas", "2")
}

func TestEditsKeepCommentsAndNoPasswordIsWritten(t *testing.T) {
	p := demoProject(t)
	u := p.workbench(80, 24).press("shift+tab", "n", "dev", "enter").sees("a profile of that name already")
	u.press("2", "enter", "j", "j", "j", "enter", "${NO_SUCH_HOST}").press(enters(4)...).press("hunter2").misses("hunter2")
	u.press(enters(9)...).sees("NO_SUCH_HOST", "Back to the form").press("j", "enter").misses("hunter2")
	config := p.read("tidemark.yaml")
	contains(t, config, "dev2:", "driver: postgres", "password: ", "# Stock has a composite key.")
	if strings.Contains(config, "hunter2") {
		t.Fatalf("the password is in the file:\n%s", config)
	}

	u.press("esc", "D").sees("Remove dev2?").press("y").misses("dev2 postgres")
	u.press("g", "e", "enter", "enter", "right").press(enters(7)...).sees("dev sqlite demo.db PROD")
	u.press("t").sees("Connected: SQLite").press("esc", "tab", "D", "y").misses("vendas 20")
	contains(t, p.read("tidemark.yaml"), "# Stock has a composite key.")
}

func TestRegisteringOffersTheControlTablesRows(t *testing.T) {
	p := newProject(t, `CREATE TABLE controlo (tabela TEXT PRIMARY KEY, marca DATETIME NOT NULL);
		INSERT INTO controlo VALUES ('vendas', '2024-03-02 00:00:00');
		CREATE TABLE artigos (id INTEGER PRIMARY KEY);
		CREATE TABLE origem_vendas (id INTEGER PRIMARY KEY, alterado_em DATETIME);
		INSERT INTO origem_vendas VALUES (1, '2024-03-01 10:00:00'), (2, '2024-03-03 10:00:00')`,
		"    control: {table: controlo, name_column: tabela, watermark_column: marca}\n")
	u := p.workbench(80, 24).press("n").sees("> vendas watermark 2024-03-02").press("enter").sees("> origem_vendas")
	u.press(enters(7)...).sees("> vendas", "2024-03-02 00:00:00")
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
