package profiles

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"tidemark/engine"
	"tidemark/profiles/internal/yamlfile"
)

const clean = `version: 1
profiles:
  prod:
    driver: sqlserver
    host: dw.example.com
    port: 1433
    instance: NEW
    user: 'CORP\tiago'
    password: sécret
    certificate: certs/new/ca.pem
    read_only: true
    sources:
      erp: {driver: postgres, url: "${ERP_URL}"}
tables:
  vendas:
    source: "[dbo].[Vendas]"
    target: '"dw"."Vendas"'
    key: [a, b]
    watermark: "[Alterado em]"
    from: erp
    where: "[total] > 0"
    on_new_column: add
`

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func untidyForms(t *testing.T) map[string]string {
	crlf := edited(t, clean, "\n", "\r\n")
	return map[string]string{
		"byte-order mark":            "\ufeff" + clean,
		"CRLF":                       crlf,
		"UTF-16 from PowerShell":     asUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16 without a mark":      asUTF16(clean, binary.BigEndian),
		"tabs":                       edited(t, clean, "  ", "\t"),
		"a tab among spaces":         edited(t, clean, "    host", "\thost"),
		"no-break spaces":            edited(t, clean, "  ", "\u00a0\u00a0"),
		"no-break space after a key": edited(t, clean, "host: ", "host:\u00a0"),
		"Markdown fence":             "```yaml\n" + clean + "```\n",
		"document markers":           "---\n" + clean + "---\n",
		"no version":                 edited(t, clean, "version: 1\n", ""),
		"Windows path":               edited(t, clean, "certs/new/ca.pem", `.\certs\new\ca.pem`),
		"Windows path in quotes":     edited(t, clean, "certs/new/ca.pem", `"certs\new\ca.pem"`),
		"Windows path, escaped":      edited(t, clean, "certs/new/ca.pem", `"certs\\new\\ca.pem"`),
		"Windows login in quotes":    edited(t, clean, `'CORP\tiago'`, `"CORP\tiago"`),
		"driver aliases":             edited(t, clean, "sqlserver", "MSSQL", "postgres", "PostgreSQL"),
		"driver from a variable":     edited(t, clean, "sqlserver", "${DRIVER:-SQL Server}"),
		"quoted port":                edited(t, clean, "1433", `"1433"`),
		"server as in SSMS":          edited(t, clean, "dw.example.com", `"tcp:dw.example.com\NEW,1433"`, "    port: 1433\n    instance: NEW\n", ""),
		"YAML's own tag":             edited(t, clean, "1433", "!!str 1433 # ! is no tag here"),
		"port after a colon":         edited(t, clean, "dw.example.com\n    port: 1433", "dw.example.com:1433"),
		"bare brackets":              edited(t, clean, `"[dbo].[Vendas]"`, "[dbo].[Vendas] # daily", `"[Alterado em]"`, "[Alterado em]", `"[total] > 0"`, "[total] > 0"),
		"bare quoted names":          edited(t, clean, `'"dw"."Vendas"'`, `"dw"."Vendas"`),
		"bare variable in braces":    edited(t, clean, `"${ERP_URL}"`, "${ERP_URL}"),
		"key with commas":            edited(t, clean, "[a, b]", "a, b"),
		"key as lines":               edited(t, clean, " [a, b]", "\n    - a\n    - b"),
		"other letter case":          edited(t, clean, "driver:", "Driver:", "read_only: true", "readOnly: Yes", "from: erp", "from: ERP", ": add", ": ADD"),
		"empty values":               clean + "    staging:\n    deletes:\n",
		"merged anchor":              "x-server: &server\n  port: 1433\n  user: other\n" + edited(t, clean, "port: 1433", "<<: *server"),
	}
}

func TestUntidyFilesMeanTheSame(t *testing.T) {
	isolate(t)
	t.Setenv("ERP_URL", "postgres://erp.example.com/erp")
	want := resolved(t, loaded(t, clean), "")
	equal(t, want.Tables[0].Key, []string{"a", "b"})
	for name, text := range untidyForms(t) {
		t.Run(name, func(t *testing.T) { equal(t, resolved(t, loaded(t, text), "PROD"), want) })
	}
}

func TestPasswordsArriveAsWritten(t *testing.T) {
	isolate(t)
	t.Setenv("ERP_URL", "postgres://erp.example.com/erp")
	for _, password := range []string{
		"p@ss:w/o;rd#$x", "@start", "%start", "!start", "&start", "*start", "{braces}", "[brackets]", "`start", "a: b", "end:",
		"$HOME", "$$", "0123", "1e3", "true", `back\slash`, "it's", ">start", "${not closed",
	} {
		t.Run(password, func(t *testing.T) {
			equal(t, resolved(t, loaded(t, edited(t, clean, "sécret", password)), "").Connection.Password, password)
		})
	}
	for written, want := range map[string]string{"'a #b'": "a #b", "abc # the login": "abc", "$${HOME}": "${HOME}", "' a '": " a "} {
		equal(t, resolved(t, loaded(t, edited(t, clean, "sécret", written)), "").Connection.Password, want)
	}
}

func TestFaultsNameFileLineAndCause(t *testing.T) {
	isolate(t)
	t.Setenv("ERP_URL", "postgres://erp.example.com/erp")
	for _, fault := range []struct {
		old, new string
		line     int
		says     string
	}{
		{"watermark:", "watermrak:", 19, `Did you mean "watermark"?`},
		{"user:", "username:", 8, `Did you mean "user"?`},
		{"tables:", "tabels:", 14, `Did you mean "tables"?`},
		{"sqlserver", "sqlsever", 4, `Did you mean "sqlserver"?`},
		{"driver: postgres", "driver: oracle", 13, "Use one of: sqlserver, "},
		{"1433", "14x33", 6, "port cannot be"},
		{"read_only: true", "read_only: maybe", 11, "true or false"},
		{"read_only: true", "lock_timeout: 15", 11, "with its unit"},
		{"read_only: true", "lock_timeout: 0d", 11, "with its unit"},
		{"read_only: true", "port: 1434", 11, "the first is on line 6"},
		{"read_only: true", "Port: 1434", 11, "port twice"},
		{"read_only: true", "control: {table: c}", 11, "control has no name_column"},
		{"read_only: true", "path: dw.db", 11, "for SQLite alone"},
		{"read_only: true", "auth: entra", 3, "entra"},
		{"    host: dw.example.com\n", "", 3, "has no host"},
		{"dw.example.com", "dw.example.com,1500", 5, "host names port 1500"},
		{"dw.example.com", "sqlserver://etl:hunter2@dw", 5, "whole connection string"},
		{"    key: [a, b]\n", "", 15, `table "vendas" has no key`},
		{"from: erp", "from: epr", 20, `Did you mean "erp"?`},
		{"from: erp", "profiles: [prd]", 20, `Did you mean "prod"?`},
		{"from: erp", "lookback: soon", 20, "soon"},
		{"from: erp", "lookback: 1M", 20, "ambiguous"},
		{"from: erp", "batch_rows: 1.5", 20, "whole number"},
		{"from: erp", "columns: {a: b}", 20, "needs a list"},
		{": add", ": ad", 22, `Did you mean "add"?`},
		{`"[total] > 0"`, "“total > 0”", 21, "typographic quote"},
		{`"[total] > 0"`, "! active", 21, "write NOT"},
		{`"[total] > 0"`, "!active", 21, "write NOT"},
		{"from: erp", "deletes: {target_flag: é, when: ! active}", 20, "write NOT"},
		{"dw.example.com", "!ENV HOST", 5, "write ${NAME}"},
		{"url:", "password: !hunter2 , url:", 13, "single quotes"},
		{"  vendas:", "  - vendas:", 15, "without a dash"},
		{"    where:", "   where:", 21, "Check the indentation"},
		{"[a, b]", "[a, b", 18, "not valid YAML"},
		{"version: 1", "future: true\nversion: 2", 2, "Upgrade"},
		{"tables:", "---\ntables:", 14, "second YAML document"},
		{"sécret", "s\xe9cret", 9, "not UTF-8"},
		{"sécret", "#hunter2", 9, "could start a comment"},
		{"sécret", "abc #hunter2", 9, "could start a comment"},
		{"sécret", `"hunter2\n"`, 9, "control character"},
		{"sécret", `"hunter2\q"`, 9, "single quotes"},
		{"url:", "password: *hunter2, url:", 13, "no anchor"},
		{"url:", "password:hunter2, url:", 13, "no space follows"},
		{"url:", "password: a,hunter2, url:", 13, "a comma ends"},
		{"${ERP_URL}", "Host=erp.example.com;Password=hunter2;Database=erp", 13, "semicolons"},
		{"${ERP_URL}", "${EPR_URL}", 13, "${EPR_URL} is not set"},
	} {
		t.Run(fault.new, func(t *testing.T) {
			write(t, projectFileName, edited(t, clean, fault.old, fault.new))
			c, err := Load("")
			if err == nil {
				_, err = c.Resolve("")
			}
			e := refused(t, err, fmt.Sprintf("tidemark.yaml:%d: ", fault.line), fault.says)
			if strings.Contains(e.Message+e.Hint, "hunter2") {
				t.Errorf("%+v shows the password", e)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	isolate(t)
	aliases := func(depth, width int) string {
		text := "x-0: &a0 [x]\n"
		for i := 1; i <= depth; i++ {
			text += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), width))
		}
		return text
	}
	loaded(t, aliases(yamlfile.MaxAliasDepth, 1))
	for says, text := range map[string]string{
		"limit of 1 MiB":           "#" + strings.Repeat("x", yamlfile.MaxSize),
		"deeper than the limit":    aliases(yamlfile.MaxAliasDepth+1, 1),
		"cannot contain itself":    "x-a: &a [*a]",
		"aliases expand the file":  aliases(yamlfile.MaxAliasDepth, 30),
		"depends on the width":     "x-a:\n    b:\n\tc: 1\n",
		"must hold keys and value": "just words",
	} {
		write(t, projectFileName, text)
		_, err := Load("")
		refused(t, err, says)
	}
}

func TestDriveLettersNeedWindows(t *testing.T) {
	isolate(t)
	p, err := loaded(t, "profiles:\n  dev:\n    driver: sqlite\n    path: \"C:\\temp\\new.db\"\n").Resolve("")
	if runtime.GOOS == "windows" {
		equal(t, p.Connection.Path, `C:\temp\new.db`)
		return
	}
	refused(t, err, `tidemark.yaml:4: C:\temp\new.db is a path on Windows`)
}

// FuzzParse checks that any file is read or refused with a hint, and that an edit then keeps its tables.
func FuzzParse(f *testing.F) {
	fixture, err := os.ReadFile(filepath.FromSlash(fixturePath))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(fixture)
	f.Add([]byte(clean))
	f.Add([]byte("profiles:\n\tp: &p\n\t\tdriver: pg\n\t\tpassword: @a # b\n\tq: *p\ntables: {}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		before, err := parseFile("", data)
		if err != nil {
			if problem, ok := errors.AsType[*yamlfile.Problem](err); !ok || problem.Hint.String() == "" {
				t.Fatalf("%#v has no hint", err)
			}
			return
		}
		for _, p := range before.profiles {
			_, _ = p.resolve("", asWritten)
		}
		added := Profile{Name: "added by the test", Connection: Connection{Driver: engine.SQLite, Path: "a.db"}}
		d, _ := yamlfile.Parse(data)
		if d.Patch([]string{"profiles", added.Name}, nil, added.section().write()) != nil {
			return
		}
		saved, err := d.Bytes()
		succeed(t, err)
		after, err := parseFile("", saved)
		succeed(t, err)
		equal(t, len(after.profiles), len(before.profiles)+1)
		equal(t, after.tables, before.tables)
	})
}

func TestLockTimeoutTakesAnyDuration(t *testing.T) {
	isolate(t)
	for text, want := range map[string]time.Duration{"1d": 24 * time.Hour, "1M": time.Minute, "1m 30s": 90 * time.Second} {
		c := loaded(t, "profiles:\n  dev:\n    driver: sqlite\n    path: dev.db\n    lock_timeout: "+text+"\n")
		equal(t, resolved(t, c, "").LockTimeout, want)
	}
}
