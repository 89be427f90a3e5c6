package profiles

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/engine"
)

func sqliteProfiles(names ...string) string {
	text := "profiles:\n"
	for _, name := range names {
		text += fmt.Sprintf("  %s: {driver: sqlite, path: %s.db}\n", name, name)
	}
	return text
}

func TestWhereTheFileIsFound(t *testing.T) {
	dir := isolate(t)
	_, err := Load("")
	refused(t, err, "no tidemark.yaml")
	equal(t, errors.Is(err, ErrNoConfig), true)

	write(t, "tidemark.yaml", sqliteProfiles("above"))
	write(t, "env/tidemark.yml", sqliteProfiles("env"))
	write(t, "flag/other.yaml", sqliteProfiles("flag"))
	write(t, "deep/down/note.txt", "")
	t.Chdir("deep/down")
	database := func(path string) string {
		c, err := Load(path)
		succeed(t, err)
		return resolved(t, c, "").Connection.Path
	}
	equal(t, database(""), filepath.Join(dir, "above.db"))
	t.Setenv("TIDEMARK_CONFIG", filepath.Join(dir, "env"))
	equal(t, database(""), filepath.Join(dir, "env", "env.db"))
	equal(t, database("../../flag/other.yaml"), filepath.Join(dir, "flag", "flag.db"))

	_, err = Load("missing.yaml")
	refused(t, err, "missing.yaml does not exist")
}

func TestTheProjectWinsOverTheUsersProfiles(t *testing.T) {
	dir := isolate(t)
	userFile := writeUserFile(t, "default_profile: mine\n"+sqliteProfiles("dev", "mine"))
	c := loaded(t, sqliteProfiles("dev"))
	equal(t, c.Profiles(), []Summary{
		{Name: "dev", Driver: engine.SQLite, Default: true, Location: "dev.db", File: c.Path()},
		{Name: "mine", Driver: engine.SQLite, Location: "mine.db", File: userFile},
	})
	equal(t, resolved(t, c, "").Connection.Path, filepath.Join(dir, "dev.db"))
	equal(t, resolved(t, c, "mine").Connection.Path, filepath.Join(filepath.Dir(userFile), "mine.db"))
	equal(t, resolved(t, loaded(t, "version: 1"), "").Name, "mine")

	succeed(t, c.RemoveProfile("mine"))
	equal(t, contentOf(t, userFile), sqliteProfiles("dev"))
}

func TestChoosingAProfile(t *testing.T) {
	isolate(t)
	c := loaded(t, sqliteProfiles("dev", "prod", "PROD"))
	_, err := c.Resolve("")
	refused(t, err, "no default_profile", "dev, prod")
	_, err = c.Resolve("dve")
	refused(t, err, `Did you mean "dev"?`)
	_, err = c.Resolve("Prod")
	refused(t, err, "unknown profile")
	equal(t, resolved(t, c, "PROD").Name, "PROD")

	_, err = loaded(t, "default_profile: deb\n"+sqliteProfiles("dev")).Resolve("")
	refused(t, err, "tidemark.yaml:1: ", `Did you mean "dev"?`)
}

const withVariables = `profiles:
  dev: {driver: sqlite, path: dev.db}
  prod:
    driver: postgres
    url: postgres://etl:${PASSWORD}@${HOST}:5432/dw
`

func TestAMissingVariableStopsOnlyItsProfile(t *testing.T) {
	isolate(t)
	t.Setenv("HOST", "")
	c := loaded(t, withVariables)
	resolved(t, c, "dev")
	_, err := c.Resolve("prod")
	refused(t, err, "tidemark.yaml:5: ${HOST} is not set", ".env")
	equal(t, c.Profiles()[1].Location, "postgres://etl@${HOST}:5432/dw")
}

func TestDotenvFillsWhatTheEnvironmentLacks(t *testing.T) {
	isolate(t)
	t.Setenv("HOST", "from-environment")
	t.Setenv("PASSWORD", "")
	write(t, ".env", asUTF16("\ufeffHOST=from-file\r\nPASSWORD=p@ss:/;#$HOME%41\r\n", binary.LittleEndian))
	equal(t, resolved(t, loaded(t, withVariables), "prod").Connection,
		engine.Connection{Driver: engine.Postgres, URL: "postgres://etl@from-environment:5432/dw", Password: "p@ss:/;#$HOME%41"})

	write(t, ".env", "PASSWORD=s\xe9cret")
	c := loaded(t, withVariables)
	resolved(t, c, "dev")
	_, err := c.Resolve("prod")
	refused(t, err, ".env:1: the text is not UTF-8")

	succeed(t, errors.Join(os.Remove(".env"), os.Mkdir(".env", 0o777)))
	_, err = loaded(t, withVariables).Resolve("prod")
	refused(t, err, "${PASSWORD} is not set /")
}

func TestNothingShownHoldsAPassword(t *testing.T) {
	isolate(t)
	t.Setenv("URL", "postgres://etl:hunter2@dw.example.com/dw")
	c := loaded(t, `profiles:
  a: {driver: postgres, url: "${URL}"}
  b: {driver: postgres, url: "postgres://etl:hunter2@${UNSET}/dw"}
  c: {driver: sqlserver, url: "Server=dw.example.com;Password=hunter2", port: "${UNSET}"}
  d: {driver: sqlserver, host: dw.example.com, password: "${UNSET:-hunter2}"}
  e: {driver: sqlite, path: e.db, sources: {erp: {driver: postgres, url: "host=erp.example.com password=hunter2"}}}
`)
	for _, summary := range c.Profiles() {
		p, err := c.Profile(summary.Name)
		succeed(t, err)
		if shown := fmt.Sprint(summary, p); strings.Contains(shown, "hunter2") || summary.Location == "" {
			t.Errorf("got %s, want a location and no password", shown)
		}
	}
}

func TestFindingATable(t *testing.T) {
	isolate(t)
	c := loaded(t, sqliteProfiles("dev", "prod")+"tables:\n  vendas: {source: a, target: b, key: id, watermark: at, profiles: prod}\n")
	table, err := c.Table("prod", "VENDAS")
	succeed(t, err)
	equal(t, table.Name, "vendas")
	_, err = c.Table("prod", "venda")
	refused(t, err, `Did you mean "vendas"?`)
	_, err = c.Table("dev", "vendas")
	refused(t, err, "limited to: prod")
	equal(t, len(c.Tables("dev")), 0)
}
