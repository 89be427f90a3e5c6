package postgres

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
)

const (
	connectTimeout = 15 * time.Second
	// cancelGrace is how long the server has to act on a cancel request before the socket is cut.
	cancelGrace = 2 * time.Second
	// firstWithMerge is the oldest server that can be a target.
	firstWithMerge = 15
)

type connector struct {
	config   *pgconn.Config
	settings db.Config
}

// NewConnector checks the settings and connects to nothing yet.
func NewConnector(settings db.Config) (db.Connector, error) {
	dsn, err := connectionString(settings)
	if err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(dsn)
	if err != nil {
		// The driver's message quotes the string, and cannot always find the password in it.
		parts := strings.Split(err.Error(), "`: ")
		cause, _, _ := strings.Cut(parts[len(parts)-1], " (")
		return nil, unreadable(cause)
	}
	if settings.Password != "" {
		config.Password = settings.Password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// PGTZ would let the client's zone decide what the server's clock shows.
	if !strings.Contains(strings.ToLower(dsn), "timezone") {
		delete(config.RuntimeParams, "timezone")
	}
	if err := takeClientOptions(config); err != nil {
		return nil, err
	}
	// A pooler would pass a name that is given here on to its clients that give none.
	delete(config.RuntimeParams, "application_name")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: cancelGrace}
	}
	return connector{config: config, settings: settings}, nil
}

func unreadable(cause string) error {
	return db.Errorf(db.Misconfigured, "the PostgreSQL connection settings cannot be read: %s", cause).
		WithHint("Write postgres://user@host:5432/database, and give the password in `password`, where it needs no escaping.")
}

// connectionString lays the profile's fields over its URL, in whichever of the two forms that is.
func connectionString(s db.Config) (string, error) {
	port := ""
	if s.Port != 0 {
		port = strconv.Itoa(s.Port)
	}
	fields := [][2]string{{"host", s.Host}, {"port", port}, {"dbname", s.Database}, {"user", s.User}, {"sslmode", sslMode(s.Encrypt)}, {"sslrootcert", s.Certificate}}
	dsn := strings.TrimSpace(s.URL)
	scheme, _, isURL := strings.Cut(dsn, "://")
	switch {
	case dsn == "" && s.Host == "":
		return "", db.Errorf(db.Misconfigured, "the PostgreSQL connection has no host").WithHint("Give `host`, or a `url`.")
	case isURL && !strings.Contains(scheme, "=") && scheme != "postgres" && scheme != "postgresql":
		return "", unreadable("the URL does not begin with postgres://")
	case isURL && !strings.Contains(scheme, "="):
		return withQuery(dsn, fields)
	}
	for _, field := range fields {
		if field[1] != "" {
			dsn += fmt.Sprintf(" %s='%s'", field[0], strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(field[1]))
		}
	}
	return dsn, nil
}

func withQuery(dsn string, fields [][2]string) (string, error) {
	parsed, err := url.Parse(dsn)
	// An @ just after the host means that a /, ? or # in the password cut the URL short.
	if err != nil || strings.Contains(cmp.Or(parsed.Path, parsed.RawQuery)+parsed.Fragment, "@") {
		return "", unreadable("the URL is malformed, perhaps by a character in the password")
	}
	for _, field := range fields {
		if field[1] == "" {
			continue
		}
		if parsed.RawQuery != "" {
			parsed.RawQuery += "&"
		}
		parsed.RawQuery += field[0] + "=" + strings.ReplaceAll(url.QueryEscape(field[1]), "+", "%20")
	}
	return parsed.String(), nil
}

func sslMode(encrypt string) string {
	switch mode := strings.ToLower(encrypt); mode {
	case "true", "strict":
		return "verify-full"
	case "false":
		return "disable"
	default:
		return mode
	}
}

func (c connector) Location() string {
	return net.JoinHostPort(c.config.Host, strconv.Itoa(int(c.config.Port))) + "/" + c.config.Database
}

func (c connector) Secrets() []string { return []string{c.config.Password} }

func (c connector) dial(ctx context.Context) (*pgconn.PgConn, error) {
	pg, err := pgconn.ConnectConfig(ctx, c.config)
	if err != nil {
		return nil, connectError(ctx, c.Location(), err)
	}
	return pg, nil
}

func (c connector) Connect(ctx context.Context) (db.Conn, error) {
	pg, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	conn := &conn{Tracer: c.settings.Tracer, session: session{pg: pg}, connector: c}
	if err := conn.greet(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// greet finds out what answered. It names the session only if that is the connection's own: a
// pooler makes up the process ID that it announces.
func (c *conn) greet(ctx context.Context) error {
	config := c.connector.settings
	c.server = db.Server{Platform: "postgres", Version: c.pg.ParameterStatus("server_version")}
	switch c.server.Encoding = c.pg.ParameterStatus("server_encoding"); c.server.Encoding {
	case "UTF8", "SQL_ASCII", "":
	case "LATIN1", "WIN1252":
		c.server.LastRune = unicode.MaxLatin1
	default:
		c.server.LastRune = unicode.MaxASCII
	}
	major, _ := strconv.Atoi(strings.FieldsFunc(c.server.Version+".0", func(r rune) bool { return r < '0' || r > '9' })[0])
	if major < firstWithMerge && !config.ReadOnly {
		return db.Errorf(db.Misconfigured, "%s runs PostgreSQL %d, which has no MERGE", c.connector.Location(), major).
			WithHint("A target needs PostgreSQL %d or later.", firstWithMerge)
	}
	query := fmt.Sprintf("SELECT set_config('application_name', '%s', pg_backend_pid() <> %d), current_database(), version() ~* 'visual c|msvc|mingw|windows', current_user, ",
		db.Application, c.pg.PID())
	rows, err := db.Ask(ctx, c, query+clusterID)
	if db.Is(err, db.Forbidden) || db.Is(err, db.Invalid) || db.Is(err, db.Failure) {
		rows, err = db.Ask(ctx, c, query+"''") // Some hosts do not tell which cluster this is.
	}
	if err != nil {
		return err
	}
	c.database, c.settings = rows[0].Text(1), settingsFor(config, major, rows[0].Bool(2))
	c.server.Database, c.server.User, c.server.Name = c.database, rows[0].Text(3), rows[0].Text(4)
	c.server.Identity = "the database " + c.database + sqlgen.If(c.server.Name != "", " of the cluster "+c.server.Name)
	return nil
}
