package postgres

import (
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/engine/internal/db"
)

func withoutEnvironment(t *testing.T) {
	for _, name := range []string{"PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGSERVICE", "PGSSLMODE", "PGSSLROOTCERT", "PGTZ"} {
		t.Setenv(name, "")
	}
}

func configured(t *testing.T, settings db.Config) connector {
	t.Helper()
	c, err := NewConnector(settings)
	if err != nil {
		t.Fatal(err)
	}
	return c.(connector)
}

func TestFieldsAreLaidOverEitherFormOfURL(t *testing.T) {
	withoutEnvironment(t)
	const awkward = `p@ss /#?'\ word`
	for _, c := range []struct {
		settings                 db.Config
		location, user, password string
	}{
		{db.Config{Host: "dw.example.com", Database: "it's dw", User: `a\b`, Password: awkward}, "dw.example.com:5432/it's dw", `a\b`, awkward},
		{db.Config{URL: " postgresql://etl:p%40ss@[::1]:6543/dw "}, "[::1]:6543/dw", "etl", "p@ss"},
		{db.Config{URL: "host=dw.example.com dbname=dw user=etl password='a b://c'"}, "dw.example.com:5432/dw", "etl", "a b://c"},
		{db.Config{URL: "host=old.example.com dbname=old user=etl", Host: "new.example.com", Port: 7, Database: "new"}, "new.example.com:7/new", "etl", ""},
		{
			db.Config{URL: "postgres://old:old@old.example.com:1/old?connect_timeout=3", Host: "new.example.com", Port: 7, Database: "a+b c&d", User: "new", Password: awkward},
			"new.example.com:7/a+b c&d", "new", awkward,
		},
	} {
		got := configured(t, c.settings)
		if got.Location() != c.location || got.config.User != c.user || got.config.Password != c.password || !slices.Contains(got.Secrets(), c.password) {
			t.Errorf("%+v leads to %s as %s with the password %q", c.settings, got.Location(), got.config.User, got.config.Password)
		}
	}
}

func TestEncryptChoosesHowTheServerIsChecked(t *testing.T) {
	withoutEnvironment(t)
	type safety struct{ encrypted, verified bool }
	for encrypt, want := range map[string]safety{"true": {true, true}, "Strict": {true, true}, "require": {true, false}, "false": {}, "disable": {}} {
		config := configured(t, db.Config{URL: "postgres://dw.example.com/dw?sslmode=prefer", Encrypt: encrypt}).config
		tls := config.TLSConfig
		if got := (safety{tls != nil, tls != nil && !tls.InsecureSkipVerify}); got != want || len(config.Fallbacks) > 0 {
			t.Errorf("encrypt: %s gives %+v with %d fallbacks, want %+v and none", encrypt, got, len(config.Fallbacks), want)
		}
	}
}

// Open transactions are told from the engine's own by a name that it sets itself, and the clock must be the server's.
func TestTheClientSetsNeitherTheApplicationNorTheZone(t *testing.T) {
	withoutEnvironment(t)
	t.Setenv("PGTZ", "Asia/Tokyo")
	params := configured(t, db.Config{URL: "postgres://dw.example.com/dw?application_name=other"}).config.RuntimeParams
	if params["application_name"] != "" || params["timezone"] != "" {
		t.Errorf("the session starts with %v", params)
	}
}

func TestLibpqsOwnOptionsAreNotSentToTheServer(t *testing.T) {
	withoutEnvironment(t)
	config := configured(t, db.Config{URL: "postgres://dw.example.com/dw?gssencmode=disable&keepalives_idle=30&hostaddr=192.0.2.1&search_path=dw"}).config
	if want := map[string]string{"search_path": "dw", "client_encoding": "UTF8"}; !maps.Equal(config.RuntimeParams, want) {
		t.Errorf("the session starts with %v, want %v", config.RuntimeParams, want)
	}
	if addresses, _ := config.LookupFunc(t.Context(), config.Host); !slices.Equal(addresses, []string{"192.0.2.1"}) {
		t.Errorf("the host leads to %v", addresses)
	}
	for _, protection := range []string{"gssencmode=require", "sslcrl=revoked.pem"} {
		if _, err := NewConnector(db.Config{URL: "postgres://dw.example.com/dw?" + protection}); !db.Is(err, db.Misconfigured) || !strings.Contains(err.Error(), protection) {
			t.Errorf("%s gives %v, want a refusal that names it", protection, err)
		}
	}
}

// Each half of the password is a word of its own, since a parser may cut it in two.
const firstHalf, secondHalf = "hunter", "gatherer"

func wantNoPassword(t *testing.T, given, shown string) {
	t.Helper()
	if strings.Contains(shown, firstHalf) || strings.Contains(shown, secondHalf) {
		t.Errorf("%q shows its password: %s", given, shown)
	}
}

func TestBrokenSettingsAreRefusedWithoutThePassword(t *testing.T) {
	withoutEnvironment(t)
	for _, url := range []string{
		"",
		"mysql://etl:hunter-gatherer@dw.example.com/dw",
		"postgres://etl:hunter/gatherer@dw.example.com/dw",
		"postgres://etl:hunter#gatherer@dw.example.com/dw",
		"postgres://etl:hunter?gatherer@dw.example.com/dw",
		"postgres://etl:hunter%gatherer@dw.example.com/dw",
		"postgres://etl:hunter gatherer@dw.example.com/dw",
		"postgres://etl:12/hunter-gatherer@dw.example.com/dw",
		"postgres://etl:hunter-gatherer@dw.example.com:port/dw",
		"postgres://etl:hunter-gatherer@dw.example.com/dw?sslmode=perhaps",
		"postgres://dw.example.com/dw?password=hunter-gatherer&connect_timeout=soon",
		"postgres:/etl:hunter-gatherer@dw.example.com/dw",
		"etl:hunter-gatherer@dw.example.com/dw",
		"host=dw.example.com password='hunter gatherer",
		"host=dw.example.com password=hunter gatherer",
		"host=dw.example.com password='hunter`: gatherer' port=none",
		"host=dw.example.com password = 'hunter`: gatherer' port=none",
	} {
		_, err := NewConnector(db.Config{URL: url})
		refusal, ok := errors.AsType[*db.Error](err)
		if !ok || refusal.Class != db.Misconfigured || refusal.Hint == "" {
			t.Errorf("%q gives %v, want a refusal with a hint", url, err)
			continue
		}
		wantNoPassword(t, url, refusal.Message+refusal.Hint)
	}
}

func TestAPasswordThatCutsTheURLShortIsNotShownAsItsLocation(t *testing.T) {
	withoutEnvironment(t)
	for _, url := range []string{
		"postgres://etl:hunter@gatherer@dw.example.com/dw",
		"postgres://etl:x@hunter/gatherer@dw.example.com/dw",
		"postgres://etl:x@hunter?gatherer@dw.example.com/dw",
		"postgres://etl:x@hunter?gatherer=y@dw.example.com/dw",
	} {
		if c, err := NewConnector(db.Config{URL: url}); err != nil {
			wantNoPassword(t, url, err.Error())
		} else {
			wantNoPassword(t, url, c.Location())
		}
	}
}

func TestAServerThatHangsUpIsNamedWithoutThePassword(t *testing.T) {
	withoutEnvironment(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	url := "postgres://etl:hunter-gatherer@" + listener.Addr().String() + "/dw"
	_, err = configured(t, db.Config{URL: url}).Connect(t.Context())
	if !db.Is(err, db.Unreachable) || !strings.Contains(err.Error(), listener.Addr().String()) {
		t.Fatalf("got %v, want the address of an unreachable server", err)
	}
	wantNoPassword(t, url, err.Error())
}

func TestTheLeastTLSVersionHoldsForEveryAttempt(t *testing.T) {
	config, err := pgconn.ParseConfig("host=127.0.0.1,127.0.0.2 port=1 sslmode=allow ssl_min_protocol_version=TLSv1.3")
	if err == nil {
		err = takeClientOptions(config)
	}
	if err != nil {
		t.Fatal(err)
	}
	strict := slices.DeleteFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool {
		return f.TLSConfig == nil || f.TLSConfig.MinVersion != tls.VersionTLS13
	})
	if len(strict) != 2 {
		t.Errorf("%d of the two encrypted attempts ask for TLS 1.3", len(strict))
	}
}
