package sqlserver

import (
	"context"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	tds "github.com/microsoft/go-mssqldb"

	"tidemark/engine/internal/db"
)

func TestGreeting(t *testing.T) {
	c := connect(t)
	equal(t, c.Server().Platform, sqlServer)
	equal(t, c.Server().Warnings, nil)
	equal(t, slices.Contains(*c.connector.options.Load(), "SET DEADLOCK_PRIORITY LOW"), true)
	equal(t, rowsOf(t, c, "SELECT @@LOCK_TIMEOUT, APP_NAME()")[0], db.Row{int64(30000), db.Application})
}

func TestAnotherPlatformIsDetectedAndSetUp(t *testing.T) {
	config := serverConfig(t)
	config.Driver = fabric
	c := connectWith(t, config)
	equal(t, c.Server().Platform, sqlServer)
	equal(t, c.Server().Warnings, []string{"the profile's driver is fabric, but the server is SQL Server or Azure SQL; set driver to sqlserver"})
	equal(t, c.abortsOnError, true)
}

func TestARefusedOptionDoesNotStopTheGreeting(t *testing.T) {
	c := connect(t)
	c.connector.options.Store(&[]string{"SET NO SUCH OPTION"})
	must(t, c.greet(t.Context()))
	equal(t, *c.connector.options.Load(), c.connector.sessionOptions(sqlServer))
}

func TestPlatformOfAnEdition(t *testing.T) {
	for _, test := range []struct {
		id                     identity
		host, configured, want string
	}{
		{identity{edition: 3}, "dw", fabric, sqlServer},
		{identity{edition: 5}, "x.database.windows.net", sqlServer, sqlServer},
		{identity{edition: 12}, "x.database.fabric.microsoft.com", fabric, sqlServer},
		{identity{edition: 6}, "x.sql.azuresynapse.net", sqlServer, synapse},
		{identity{edition: 11}, "X.DataWarehouse.Fabric.Microsoft.com", synapse, fabric},
		{identity{edition: 11, tier: "DataWarehouse"}, "alias", sqlServer, fabric},
		{identity{edition: 11}, "alias", fabric, fabric},
		{identity{edition: 11}, "alias", synapse, ""},
		{identity{edition: 11}, "x-ondemand.sql.azuresynapse.net", fabric, ""},
	} {
		got, err := test.id.platform(test.host, test.configured)
		equal(t, got, test.want)
		if test.want == "" {
			wantError(t, err, db.Misconfigured, "serverless")
		}
	}
}

func TestASelfSignedServerIsRefusedByDefault(t *testing.T) {
	settings := connect(t).connector.settings
	_, err := dial(t.Context(), db.Config{
		Driver: sqlServer, Host: settings.Address.String(), User: settings.Login.User, Password: settings.Login.Password,
	})
	if err == nil {
		t.Skip("the server has a certificate that this machine trusts")
	}
	wantError(t, err, db.Failure, "trust_server_certificate")
}

func TestAWrongPassword(t *testing.T) {
	config := serverConfig(t)
	config.Password = "not the password"
	_, err := dial(t.Context(), config)
	wantError(t, err, db.Forbidden, "18456")
}

func TestConnectionTimeoutDoesNotBoundAStatement(t *testing.T) {
	c := connect(t)
	settings := c.connector.settings
	pause := "WAITFOR DELAY '00:00:03'"
	if onBabelfish(t, c) {
		pause = "SELECT COUNT(*) FROM pg_sleep(3)"
	}
	run(t, connectWith(t, db.Config{
		Driver: sqlServer, URL: "Connection Timeout=2;TrustServerCertificate=True",
		Host: settings.Address.String(), User: settings.Login.User, Password: settings.Login.Password,
	}), pause)
}

// silentHost takes connections and says nothing.
func silentHost(t *testing.T) (net.Listener, db.Config) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, db.Config{Driver: sqlServer, Host: listener.Addr().String(), User: "etl", Password: "secret"}
}

func TestASilentHostIsUnreachable(t *testing.T) {
	_, config := silentHost(t)
	config.URL = "Connection Timeout=1"
	_, err := dial(t.Context(), config)
	wantError(t, err, db.Unreachable, "did not answer in time")
}

func TestAClosedPortIsUnreachable(t *testing.T) {
	listener, config := silentHost(t)
	must(t, listener.Close())
	_, err := dial(t.Context(), config)
	wantError(t, err, db.Unreachable, config.Host)
}

func TestALoginCanBeCancelled(t *testing.T) {
	_, config := silentHost(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := dial(ctx, config)
	equal(t, err, context.DeadlineExceeded)
}

func TestAServerThatEndsTheHandshakeIsNotBlamedOnTheFirewall(t *testing.T) {
	listener, config := silentHost(t)
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		// The answer to PRELOGIN has one option, which asks for encryption. The client's hello gets none.
		for _, answer := range [][]byte{{4, 1, 0, 15, 0, 0, 1, 0, 1, 0, 6, 0, 1, 0xff, 1}, nil} {
			_, _ = client.Read(make([]byte, 8192))
			_, _ = client.Write(answer)
		}
	}()
	_, err := dial(t.Context(), config)
	wantError(t, err, db.Unreachable, "GODEBUG=tlssha1=1")
}

func TestAPausedDatabaseIsWaitedFor(t *testing.T) {
	const azure, forEver = "shop.database.windows.net", 1000
	for _, test := range []struct {
		host           string
		answer         error
		times          int
		signsIn, tells bool
	}{
		{azure, tds.Error{Number: unavailable}, 3, true, false},
		{"alias", tds.Error{Number: unavailable}, 3, true, false},
		{azure, errLoginTimeout, 1, true, false},
		{azure, tds.Error{Number: noSuchDatabase}, 3, true, true},
		{azure, tds.Error{Number: loginFailed}, 1, false, false},
		{"erp", tds.Error{Number: noSuchDatabase}, 1, false, false},
		{azure, tds.Error{Number: unavailable}, forEver, false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var told []string
			k, err := NewConnector(db.Config{Driver: sqlServer, Host: test.host, User: "etl", Password: "secret", Prompt: func(m string) { told = append(told, m) }})
			must(t, err)
			_, err = k.(*connector).onceAwake(t.Context(), func() (*conn, error) {
				if test.times--; test.times >= 0 {
					return nil, test.answer
				}
				return &conn{}, nil
			})
			equal(t, []bool{err == nil, len(told) == 1}, []bool{test.signsIn, test.tells})
			if test.times > 0 {
				wantError(t, err, db.Unreachable, "Azure portal")
			}
		})
	}
}
