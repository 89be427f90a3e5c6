package dsn

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/microsoft/go-mssqldb/msdsn"

	"tidemark/engine/internal/db"
)

func resolve(t *testing.T, config db.Config) (Settings, msdsn.Config) {
	t.Helper()
	settings, err := Resolve(config)
	if err != nil {
		t.Fatal(err)
	}
	driver, err := settings.Driver()
	if err != nil {
		t.Fatal(err)
	}
	return settings, driver
}

func TestPastedStrings(t *testing.T) {
	etl := func(password string) Login { return Login{Auth: SQL, User: "etl", Password: password} }
	for _, test := range []struct {
		text, address string
		login         Login
	}{
		{`sqlserver://etl:p%40ss@db:1444?database=dw`, "db:1444", etl("p@ss")},
		{`SQLServer://db/BI?Initial+Catalog=dw&uid=etl&pwd=x`, `db\BI`, etl("x")},
		{`sqlserver://etl:x@[::1]:1444?database=dw`, "[::1]:1444", etl("x")},
		{`sqlserver://db?database=dw&fedauth=activedirectoryazcli`, "db", Login{Auth: EntraCLI}},
		{`Server=tcp:db.example.com,1433;Initial Catalog=dw;Persist Security Info=False;User ID=etl;Password={x};` +
			`MultipleActiveResultSets=False;Encrypt=True;TrustServerCertificate=False;Connection Timeout=30;`, "db.example.com:1433", etl("{x}")},
		{`Server=db;Database=dw;Authentication="Active Directory Default";`, "db", Login{Auth: EntraDefault}},
		{`Server=db;Database=dw;Authentication=Active Directory Interactive`, "db", Login{Auth: EntraDeviceCode}},
		{`Server=db;Database=dw;Authentication=Active Directory Service Principal;User Id=app@tenant;Password=x`,
			"db", Login{Auth: EntraServicePrincipal, User: "app@tenant", Password: "x"}},
		{`Data Source=.\SQLEXPRESS;Initial Catalog=dw;User ID=etl;Password='a;''b';Pooling=False;` +
			`Application Name="SQL Server Management Studio";Command Timeout=0`, `localhost\SQLEXPRESS`, etl("a;'b")},
		{`Data Source=db\BI, 1500;Database=dw;User=CORP\etl;Password=x`, `db\BI:1500`, Login{Auth: Windows, User: `CORP\etl`, Password: "x"}},
		{`Driver={ODBC Driver 18 for SQL Server};Server=tcp:db,1433;Database=dw;Uid=etl;Pwd={a;}}b};Encrypt=yes;`, "db:1433", etl("a;}b")},
		{`odbc:server=db;database=dw;Authentication=ActiveDirectoryMsi`, "db", Login{Auth: EntraManagedIdentity}},
		{`jdbc:sqlserver://db\BI:1433;databaseName=dw;user=etl;password={a;b};encrypt=true;loginTimeout=30;`, `db\BI:1433`, etl("a;b")},
		{`jdbc:sqlserver://;serverName=db;portNumber=1444;database=dw;integratedSecurity=true;authenticationScheme=JavaKerberos`,
			"db:1444", Login{Auth: Kerberos}},
	} {
		s, driver := resolve(t, db.Config{URL: test.text})
		if s.Address.String() != test.address || s.Login != test.login || driver.Database != "dw" {
			t.Errorf("%s\ngave %v, %+v, database %q", test.text, s.Address, s.Login, driver.Database)
		}
		if got := (Address{driver.Host, driver.Instance, int(driver.Port)}); got != s.Address || driver.AppName != db.Application {
			t.Errorf("%s\ngave the driver %v as %q", test.text, got, driver.AppName)
		}
		if driver.Encryption != msdsn.EncryptionRequired || driver.TLSConfig.InsecureSkipVerify || driver.ConnTimeout != 0 {
			t.Errorf("%s\nis not encrypted and checked, or has a deadline on reads", test.text)
		}
	}
}

func TestFieldsOverrideTheURL(t *testing.T) {
	s, driver := resolve(t, db.Config{
		URL:  "Server=old,1444;Database=old;User=old;Password=old pw;Encrypt=False;Authentication=ActiveDirectoryDefault;Timeout=7",
		Host: `new\BI`, Database: "dw", User: "etl", Password: "new", Auth: "SQL", Encrypt: "true", TrustServerCertificate: true,
	})
	if s.Address.String() != `new\BI` || s.Login != (Login{Auth: SQL, User: "etl", Password: "new"}) || s.LoginTimeout != 7*time.Second {
		t.Errorf("got %+v", s)
	}
	if driver.Database != "dw" || driver.Encryption != msdsn.EncryptionRequired || !driver.TLSConfig.InsecureSkipVerify {
		t.Errorf("got %+v", driver)
	}
	if want := []string{"new", "old pw", "old%20pw", "old+pw"}; !slices.Equal(s.Secrets, want) {
		t.Errorf("the secrets are %q, want %q", s.Secrets, want)
	}
}

func TestOptionsThatChangeValuesAreDropped(t *testing.T) {
	_, driver := resolve(t, db.Config{URL: "sqlserver://etl:x@db?timezone=Europe/Lisbon&guid+conversion=true&log=63"})
	if driver.Encoding.GetTimezone() != time.UTC || driver.Encoding.GuidConversion || driver.LogFlags != 0 {
		t.Errorf("got %+v", driver)
	}
}

func TestKerberosFindsTheTicket(t *testing.T) {
	t.Setenv("KRB5CCNAME", "FILE:/run/ticket")
	_, driver := resolve(t, db.Config{Host: "db", Auth: "kerberos"})
	if driver.Parameters["authenticator"] != "krb5" || driver.Parameters[keyTicketCache] != "/run/ticket" {
		t.Errorf("got %v", driver.Parameters)
	}
}

func TestACertificateIsReadOnlyToConnect(t *testing.T) {
	config := db.Config{URL: "sqlserver://etl:x@db?TrustServerCertificate=true", Certificate: filepath.Join(t.TempDir(), "ca.crt")}
	s, err := Resolve(config)
	if _, driverErr := s.Driver(); err != nil || !db.Is(driverErr, db.Misconfigured) {
		t.Fatalf("a missing file gave %v, and then %v", err, driverErr)
	}
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range [][]byte{der, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})} {
		if err := os.WriteFile(config.Certificate, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, driver := resolve(t, config); driver.TLSConfig.RootCAs == nil || driver.TLSConfig.InsecureSkipVerify {
			t.Error("the certificate is not used")
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		config db.Config
		why    string
	}{
		{db.Config{URL: "mssql://etl:hunter@db?database=dw"}, "unknown scheme"},
		{db.Config{URL: "sqlserver:/etl:hunter@db?database=dw"}, "unknown scheme"},
		{db.Config{URL: "sqlserver//etl:hunter@db", Host: "db"}, "unknown scheme"},
		{db.Config{URL: "sqlserver:etl:hunter@db?database=dw"}, "unknown setting"},
		{db.Config{URL: "db.example.com"}, "has no ="},
		{db.Config{URL: "sqlserver://etl:hunter@?database=dw"}, "no host"},
		{db.Config{URL: "Database=dw;User=etl;Password=hunter"}, "no host"},
		{db.Config{URL: "sqlserver://etl:12/hunter@db"}, "not a valid URL"},
		{db.Config{URL: "sqlserver://etl:12#hunter@db"}, "not a valid URL"},
		{db.Config{URL: "Server=db;Databse=dw"}, `"Databse"`},
		{db.Config{URL: "Server=db;User=etl;Password=a;hunter=2"}, "unknown setting"},
		{db.Config{URL: `Server=db;Password="hunter`}, "closing quote"},
		{db.Config{URL: `Server=(localdb)\dev`}, "TCP"},
		{db.Config{URL: "Server=db,0"}, "port"},
		{db.Config{URL: "Server=db;Authentication=ActiveDirectoryDefualt"}, "not supported"},
		{db.Config{URL: "Server=db;User=a@b;Password=hunter;Authentication=Active Directory Password"}, "entra-device-code"},
		{db.Config{URL: "Server=db;User=etl;Column Encryption Setting=Enabled"}, "Always Encrypted"},
		{db.Config{URL: "Server=db;User=etl;TrustServerCertificate=perhaps"}, "not valid"},
		{db.Config{Host: "sqlserver://etl:hunter@db"}, "belongs in url"},
		{db.Config{Host: "db", Port: 70000}, "port"},
		{db.Config{Host: "db", Auth: "sql"}, "no user"},
		{db.Config{Host: "db", Auth: "entra"}, "entra-default"},
		{db.Config{Host: "db", Auth: "windows", User: "etl"}, `DOMAIN\name`},
		{db.Config{Host: "db", Auth: "entra-service-principal", User: "app"}, "secret"},
		{db.Config{Host: "db", User: "etl", Encrypt: "require"}, "strict"},
		{db.Config{Host: "db", User: "etl", Encrypt: "strict", TrustServerCertificate: true}, "always checks"},
	} {
		_, err := Resolve(test.config)
		e, ok := errors.AsType[*db.Error](err)
		if !ok || e.Class != db.Misconfigured || !strings.Contains(e.Message+e.Hint, test.why) || strings.Contains(e.Message, "hunter") {
			t.Errorf("%+v\ngave %#v, want a refusal with %q and no password", test.config, err, test.why)
		}
	}
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"sqlserver://a:b@h:1/i?database=d", `Server=h\i,1;Pwd='x''';User=a`, "jdbc:sqlserver://h;user={a}}}", ";driver=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Resolve(db.Config{URL: text})
		if err != nil && !db.Is(err, db.Misconfigured) || err == nil && s.Address.Host == "" {
			t.Fatalf("got %+v, %v", s, err)
		}
		if !utf8.ValidString(text) {
			return
		}
		// Any text at all survives as a password, in each form's own quoting.
		for _, form := range []string{
			"sqlserver://" + url.UserPassword("a", text).String() + "@h",
			`Server=h;User=a;Password="` + strings.ReplaceAll(text, `"`, `""`) + `"`,
			"Server=h;Uid=a;Pwd={" + strings.ReplaceAll(text, "}", "}}") + "};Driver={SQL Server}",
			"jdbc:sqlserver://h;user=a;password={" + strings.ReplaceAll(text, "}", "}}") + "}",
		} {
			if _, driver := resolve(t, db.Config{URL: form}); driver.Password != text || driver.Host != "h" {
				t.Fatalf("%s gave the password %q on %q", form, driver.Password, driver.Host)
			}
		}
	})
}
