package profiles

import (
	"errors"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"tidemark/engine"
)

const typed = "hunter2@:/;#${x}"

func addProd(t *testing.T, connection Connection) (*Config, []string) {
	t.Helper()
	c, err := LoadOrNew("")
	succeed(t, err)
	notes, err := c.AddProfile(Profile{Name: "prod", Connection: connection})
	succeed(t, err)
	if said := contentOf(t, projectFileName) + strings.Join(notes, ""); strings.Contains(said, "hunter2") {
		t.Fatalf("the password is in %s", said)
	}
	return c, notes
}

func keyringEntries(t *testing.T) int {
	t.Helper()
	entries, err := keyring.ListUsers(keyringService)
	succeed(t, err)
	return len(entries)
}

func TestTypedPasswordsGoToTheKeyring(t *testing.T) {
	for name, connection := range map[string]Connection{
		"field":             {Driver: engine.SQLServer, Host: "dw.example.com", User: "etl", Password: typed},
		"URL":               {Driver: engine.Postgres, URL: "postgres://etl:" + typed + "@dw.example.com/dw"},
		"connection string": {Driver: engine.SQLServer, URL: "Server=dw.example.com;User ID=etl;Password=" + typed + ";Database=dw"},
		"keywords":          {Driver: "PostgreSQL", URL: "host=dw.example.com password='" + typed + "' dbname=dw"},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			addProd(t, connection)
			later, err := Load("")
			succeed(t, err)
			equal(t, resolved(t, later, "").Connection.Password, typed)

			before := contentOf(t, projectFileName)
			change(t, later, "prod", func(p *Profile) { p.Password = "changed" })
			equal(t, resolved(t, later, "").Connection.Password, "changed")
			equal(t, contentOf(t, projectFileName), before)

			succeed(t, later.RemoveProfile("prod"))
			equal(t, keyringEntries(t), 0)
		})
	}
}

func TestWithoutAKeyringAPasswordLastsUntilExit(t *testing.T) {
	isolate(t)
	keyring.MockInitWithError(errors.New("no session bus"))
	c, notes := addProd(t, Connection{Driver: engine.Postgres, Host: "dw.example.com", Password: typed})
	equal(t, strings.Contains(notes[0], "Set TIDEMARK_PROD_PASSWORD"), true)
	succeed(t, c.Reload())
	equal(t, resolved(t, c, "").Connection.Password, typed)

	later, err := Load("")
	succeed(t, err)
	_, err = later.Resolve("")
	refused(t, err, "${TIDEMARK_PROD_PASSWORD} is not set")
}

func TestAMissingKeyringEntryIsNamed(t *testing.T) {
	isolate(t)
	c := loaded(t, "profiles:\n  prod:\n    driver: postgres\n    password: ${keyring:shared}\n    host: dw\n")
	_, err := c.Resolve("")
	refused(t, err, "tidemark.yaml:4: ", "no entry for ${keyring:shared}", "--ask-password")
	keyring.MockInitWithError(errors.New("no session bus"))
	_, err = c.Resolve("")
	refused(t, err, "no session bus", "cron")
}

func TestAHiddenPasswordSurvivesAnEdit(t *testing.T) {
	isolate(t)
	c := loaded(t, "profiles:\n  prod:\n    driver: postgres\n    url: postgres://etl:hunter2@old.example.com/dw\n")
	change(t, c, "prod", func(p *Profile) {
		equal(t, p.Connection, Connection{Driver: engine.Postgres, URL: "postgres://etl@old.example.com/dw", Password: Hidden})
		p.URL = "postgres://etl@new.example.com/dw"
		draft, err := c.ResolveDraft(*p)
		succeed(t, err)
		equal(t, draft.Connection.Password, "hunter2")
	})
	equal(t, resolved(t, c, "").Connection, engine.Connection{Driver: engine.Postgres, URL: "postgres://etl@new.example.com/dw", Password: "hunter2"})
}

func TestDraftsAndRefusedProfilesStoreNothing(t *testing.T) {
	isolate(t)
	c := loaded(t, "")
	p := Profile{Name: "prod", Connection: Connection{Driver: engine.Postgres, Host: "dw", Password: typed}}
	draft, err := c.ResolveDraft(p)
	succeed(t, err)
	equal(t, draft.Connection.Password, typed)

	p.Port = "x"
	_, err = c.AddProfile(p)
	refused(t, err, "port")
	equal(t, keyringEntries(t), 0)
	equal(t, contentOf(t, projectFileName), "")
}
