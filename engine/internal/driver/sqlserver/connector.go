// Package sqlserver reaches SQL Server, Azure SQL, Synapse dedicated pools and Fabric warehouses
// through go-mssqldb.
package sqlserver

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	tds "github.com/microsoft/go-mssqldb"
	_ "github.com/microsoft/go-mssqldb/integratedauth/krb5" // registers the Kerberos authenticator
	"github.com/microsoft/go-mssqldb/msdsn"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/sqlserver/dsn"
	"tidemark/engine/internal/driver/sqlserver/entra"
)

type connector struct {
	settings    dsn.Settings
	platform    string
	lockTimeout time.Duration
	noBulkCopy  bool
	prompt      func(string)
	tokens      *entra.Tokens
	tracer      db.Tracer

	// What one connection learns about the server spares the next a round trip.
	options     atomic.Pointer[[]string]
	bulkRefusal atomic.Pointer[string]
}

// NewConnector checks a connection's settings. It does no I/O.
func NewConnector(config db.Config) (db.Connector, error) {
	if _, known := platformNames[config.Driver]; !known {
		return nil, db.Errorf(db.Misconfigured, "driver %q is not sqlserver, synapse or fabric", config.Driver)
	}
	settings, err := dsn.Resolve(config)
	if err != nil {
		return nil, err
	}
	return &connector{
		settings:    settings,
		platform:    config.Driver,
		lockTimeout: config.LockTimeout,
		noBulkCopy:  config.NoBulkCopy,
		prompt:      config.Prompt,
		tokens:      entra.New(settings.Login, config.Prompt),
		tracer:      config.Tracer,
	}, nil
}

func (k *connector) Location() string {
	if k.settings.Database == "" {
		return k.settings.Address.String()
	}
	return k.settings.Address.String() + "/" + k.settings.Database
}

func (k *connector) Secrets() []string { return k.settings.Secrets }

func (k *connector) Connect(ctx context.Context) (db.Conn, error) {
	config, err := k.settings.Driver()
	if err != nil {
		return nil, err
	}
	started := time.Now()
	c, err := k.onceAwake(ctx, func() (*conn, error) { return k.signIn(ctx, config) })
	if k.settings.Login.Auth == dsn.EntraDeviceCode && dropped(err) && time.Since(started) > time.Second {
		// The server need not wait while a person types the code. The token is at hand now.
		c, err = k.signIn(ctx, config)
	}
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, k.loginError(err)
	}
	if err := c.greet(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

var errLoginTimeout = errors.New("the server did not answer in time")

func (k *connector) signIn(ctx context.Context, config msdsn.Config) (*conn, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(k.settings.LoginTimeout, func() { cancel(errLoginTimeout) })
	defer deadline.Stop()

	driver, err := k.driver(config, deadline)
	if err != nil {
		return nil, err
	}
	line := &line{dialer: net.Dialer{KeepAlive: config.KeepAlive}}
	driver.Dialer = line
	// The driver heeds no context while it waits for the server's first answer.
	disarm := context.AfterFunc(ctx, line.cut)
	session, err := driver.Connect(ctx)
	if !disarm() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		line.cut()
		return nil, err
	}
	return &conn{Tracer: k.tracer, connector: k, session: session.(*tds.Conn), line: line}, nil
}

func (k *connector) driver(config msdsn.Config, deadline *time.Timer) (*tds.Connector, error) {
	auth := k.settings.Login.Auth
	if !auth.Entra() {
		return tds.NewConnectorConfig(config), nil
	}
	workflow := byte(tds.FedAuthADALWorkflowPassword)
	if auth == dsn.EntraManagedIdentity {
		workflow = tds.FedAuthADALWorkflowMSI
	}
	return tds.NewActiveDirectoryTokenConnector(config, workflow, func(ctx context.Context, resource, authority string) (string, error) {
		// The time that a sign-in takes is not the server's.
		deadline.Stop()
		defer deadline.Reset(k.settings.LoginTimeout)
		return k.tokens.Get(ctx, resource, authority)
	})
}

// line holds the sockets that the driver dials for one connection, so that another goroutine can
// cut them. Nothing else ends a blocked write, or a wait for a server that ignores a cancel.
type line struct {
	dialer net.Dialer

	mu      sync.Mutex
	sockets []net.Conn
	isCut   bool
}

func (l *line) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := l.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isCut {
		_ = socket.Close()
		return nil, net.ErrClosed
	}
	l.sockets = append(l.sockets, socket)
	return socket, nil
}

func (l *line) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isCut = true
	for _, socket := range l.sockets {
		_ = socket.Close()
	}
}

func (l *line) intact() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.isCut
}
