package profiles

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"

	"tidemark/engine"
)

const commented = `# The warehouse.
version: 1
default_profile: dev

profiles:
    dev: {driver: sqlite, path: dev.db}   # a laptop

    # Handle with care.
    prod:
        Driver: MSSQL              # the old name
        host: dw.example.com       # behind the VPN
        port: "1433"
        user: etl
        password: hand-written

# Loaded nightly.
tables:
    vendas:
        source: a
        target: b
        key:
        - id
        watermark: at
        profiles: [dev, prod]
        where: |
            total > 0
            # not a comment

# The end.
`

func stock() Table {
	return Table{Table: engine.Table{Name: "stock", Source: "[dbo].[Stock]", Target: "dw.stock", Key: []string{"a", "b"}, Watermark: "at"}}
}

func stockLines(indent string) string {
	return fmt.Sprintf("%[1]sstock:\n%[1]s  source: '[dbo].[Stock]'\n%[1]s  target: dw.stock\n%[1]s  key: [a, b]\n%[1]s  watermark: at\n", indent)
}

func change(t *testing.T, c *Config, name string, edit func(*Profile)) []string {
	t.Helper()
	p, err := c.Profile(name)
	succeed(t, err)
	edit(&p)
	notes, err := c.EditProfile(p)
	succeed(t, err)
	return notes
}

func TestEditsTouchOnlyTheirOwnLines(t *testing.T) {
	isolate(t)
	expect := func(pairs ...string) {
		t.Helper()
		equal(t, contentOf(t, projectFileName), edited(t, commented, pairs...))
	}

	change(t, loaded(t, commented), "prod", func(*Profile) {})
	expect()

	change(t, loaded(t, commented), "prod", func(p *Profile) { p.Host, p.Port, p.ReadOnly, p.Default = "new.example.com", "", true, true })
	expect("dw.example.com ", "new.example.com", "        port: \"1433\"\n", "",
		"hand-written\n", "hand-written\n        read_only: true\n", "default_profile: dev", "default_profile: prod")

	change(t, loaded(t, commented), "dev", func(p *Profile) { p.Path = "new.db" })
	expect("dev.db", "new.db")

	c := loaded(t, commented)
	succeed(t, c.AddTable(stock()))
	expect("# not a comment\n", "# not a comment\n"+stockLines("    "))
	succeed(t, c.RemoveTable("STOCK"))
	expect()

	succeed(t, c.RemoveProfile("dev"))
	expect("default_profile: dev\n", "", "    dev: {driver: sqlite, path: dev.db}   # a laptop\n", "", "[dev, prod]", "[prod]")
	refused(t, c.RemoveProfile("prod"), `table "vendas" runs on profile "prod" alone`)
}

func TestTheLastTableCanGoAndComeBack(t *testing.T) {
	isolate(t)
	start := "# Top.\n\n" + sqliteProfiles("dev") + "\ntables: # Nightly.\n" + stockLines("  ") + "\n# End.\n"
	c := loaded(t, start)
	succeed(t, c.RemoveTable("stock"))
	equal(t, len(c.Tables("")), 0)
	succeed(t, c.AddTable(stock()))
	equal(t, contentOf(t, projectFileName), start)
}

func TestEditsKeepTheEncoding(t *testing.T) {
	isolate(t)
	start := "# Ação 🐟\n" + sqliteProfiles("dev")
	for charset, encode := range map[string]func(string) string{
		"UTF-8":    func(text string) string { return text },
		"UTF-16LE": func(text string) string { return asUTF16(text, binary.LittleEndian) },
		"UTF-16BE": func(text string) string { return asUTF16(text, binary.BigEndian) },
	} {
		for _, form := range []struct{ mark, lineEnd string }{{"", "\n"}, {"", "\r\n"}, {"\ufeff", "\n"}, {"\ufeff", "\r\n"}} {
			t.Run(fmt.Sprintf("%s %+q", charset, form), func(t *testing.T) {
				saved := func(text string) string { return encode(form.mark + edited(t, text, "\n", form.lineEnd)) }
				succeed(t, loaded(t, saved(start)).AddTable(stock()))
				equal(t, contentOf(t, projectFileName), saved(start+"tables:\n"+stockLines("  ")))
			})
		}
	}
}

func TestUTF16ThatEndsInHalfACharacterIsRefused(t *testing.T) {
	isolate(t)
	write(t, projectFileName, asUTF16(sqliteProfiles("dev"), binary.LittleEndian)+"#")
	_, err := Load("")
	refused(t, err, "ends in the middle of a character")
}

func TestEveryFormCanBeEdited(t *testing.T) {
	isolate(t)
	t.Setenv("ERP_URL", "postgres://erp.example.com/erp")
	forms := untidyForms(t)
	forms["JSON"] = "{\n  \"profiles\": {\n    \"prod\": {\"driver\": \"postgres\", \"host\": \"dw\"}\n  }\n}"
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			c := loaded(t, text)
			want := resolved(t, c, "")
			want.Connection.Database, want.ReadOnly, want.Tables = "dw", false, append(want.Tables, stock().Table)
			change(t, c, "prod", func(p *Profile) { p.Database, p.ReadOnly = "dw", false })
			succeed(t, c.AddTable(stock()))
			equal(t, resolved(t, c, ""), want)
		})
	}
}

func TestEditingAProfileMadeFromAnAnchor(t *testing.T) {
	isolate(t)
	c := loaded(t, "profiles:\n  dev: &dev\n    driver: sqlite\n    path: dev.db\n    read_only: true\n  test: *dev\n")
	change(t, c, "test", func(p *Profile) { p.Path, p.ReadOnly = "test.db", false })
	dev, test := c.Profiles()[0], c.Profiles()[1]
	equal(t, fmt.Sprint(dev.Location, dev.ReadOnly, test.Location, test.ReadOnly), fmt.Sprint("dev.db", true, "test.db", false))

	before := contentOf(t, projectFileName)
	refused(t, c.RemoveProfile("dev"), "use its anchor")
	equal(t, contentOf(t, projectFileName), before)
}

func TestASecondProfileLeavesTheFirstAsDefault(t *testing.T) {
	isolate(t)
	c := loaded(t, "# Only a comment.\n")
	for _, name := range []string{"dev-1", "dev1"} {
		_, err := c.AddProfile(Profile{Name: name, Connection: Connection{Driver: "SQLite3", Path: "a.db"}})
		succeed(t, err)
	}
	equal(t, resolved(t, c, "").Name, "dev-1")
	succeed(t, c.RemoveProfile("dev-1"))
	equal(t, contentOf(t, projectFileName), "# Only a comment.\nversion: 1\nprofiles:\n  dev1:\n    driver: sqlite\n    path: a.db\n")
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	isolate(t)
	c := loaded(t, commented)
	addProfile := func(name string, connection Connection) error {
		_, err := c.AddProfile(Profile{Name: name, Connection: connection})
		return err
	}
	addTable := func(edit func(*Table)) error {
		table := stock()
		edit(&table)
		return c.AddTable(table)
	}
	for field, err := range map[string]error{
		"name":     addProfile("PROD", Connection{Driver: engine.SQLite, Path: "a.db"}),
		"driver":   addProfile("new", Connection{}),
		"port":     addProfile("new", Connection{Driver: engine.Postgres, Port: "x"}),
		"host":     addProfile("new", Connection{Driver: engine.SQLServer, Host: "dw.example.com,1", Port: "2"}),
		"key":      addTable(func(t *Table) { t.Key = nil }),
		"lookback": addTable(func(t *Table) { t.Lookback = "soon" }),
		"from":     addTable(func(t *Table) { t.From = "erp" }),
		"profiles": addTable(func(t *Table) { t.Profiles = []string{"test"} }),
		"staging":  addTable(func(t *Table) { t.Staging = "b" }),
	} {
		t.Run(field, func(t *testing.T) { equal(t, refused(t, err).Field, field) })
	}
	equal(t, contentOf(t, projectFileName), commented)
	left, err := os.ReadDir(".")
	succeed(t, err)
	equal(t, len(left), 1)
}

func TestATableWithASourceIsLimitedToTheProfilesThatHaveIt(t *testing.T) {
	isolate(t)
	c := loaded(t, sqliteProfiles("dev", "prod"))
	change(t, c, "prod", func(p *Profile) { p.Sources = []Source{{"erp", Connection{Driver: engine.SQLite, Path: "erp.db"}}} })
	table := stock()
	table.From = "erp"
	succeed(t, c.AddTable(table))
	equal(t, len(resolved(t, c, "dev").Tables), 0)
	equal(t, resolved(t, c, "prod").Tables, []engine.Table{table.Table})
}

func TestConcurrentEditsAreAllKept(t *testing.T) {
	isolate(t)
	c := loaded(t, sqliteProfiles("dev"))
	errs := make([]error, 6)
	var edits sync.WaitGroup
	for i := range errs {
		other, err := Load("")
		succeed(t, err)
		table := stock()
		table.Name, table.Target = fmt.Sprint("t", i), fmt.Sprint("dw.t", i)
		edits.Go(func() { errs[i] = other.AddTable(table) })
	}
	edits.Wait()
	succeed(t, errors.Join(errs...))
	succeed(t, c.Reload())
	equal(t, len(c.Tables("")), len(errs))
}

func TestEditsKeepLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has other permissions, and links need a privilege")
	}
	isolate(t)
	write(t, "shared/real.yaml", sqliteProfiles("dev"))
	succeed(t, errors.Join(os.Chmod("shared/real.yaml", 0o600), os.Symlink("shared/real.yaml", projectFileName)))
	c, err := Load("")
	succeed(t, err)
	succeed(t, c.AddTable(stock()))
	equal(t, contentOf(t, "shared/real.yaml"), sqliteProfiles("dev")+"tables:\n"+stockLines("  "))
	info, err := os.Stat("shared/real.yaml")
	succeed(t, err)
	equal(t, info.Mode().Perm(), 0o600)

	succeed(t, os.Chmod("shared/real.yaml", 0o400))
	refused(t, c.RemoveTable("stock"), "read-only")
}
