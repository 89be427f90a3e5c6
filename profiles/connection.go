package profiles

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/profiles/internal/secret"
	"tidemark/profiles/internal/yamlfile"
)

var driverAliases = map[string]engine.Driver{
	"mssql": engine.SQLServer, "mssqlserver": engine.SQLServer, "microsoftsqlserver": engine.SQLServer,
	"azuresql": engine.SQLServer, "tsql": engine.SQLServer,
	"azuresynapse": engine.Synapse, "microsoftfabric": engine.Fabric, "fabricwarehouse": engine.Fabric,
	"postgresql": engine.Postgres, "pg": engine.Postgres, "pgsql": engine.Postgres, "pgx": engine.Postgres,
	"sqlite3": engine.SQLite,
}

// ParseDriver understands a driver's name in any letter case, and its usual aliases such as mssql.
func ParseDriver(name string) (engine.Driver, error) {
	driver, problem := parseDriver(name)
	if problem != nil {
		return "", configError("", problem)
	}
	return driver, nil
}

func parseDriver(name string) (engine.Driver, *yamlfile.Problem) {
	plain := strings.ToLower(strings.NewReplacer(" ", "", "_", "", "-", "").Replace(name))
	if driver, ok := driverAliases[plain]; ok {
		return driver, nil
	}
	var known []string
	for _, driver := range engine.Drivers() {
		if string(driver) == plain {
			return driver, nil
		}
		known = append(known, string(driver))
	}
	if name == "" {
		return "", problemf(0, "the driver is missing").Advise("%s", human.Suggest("", known, "")).In("driver")
	}
	return "", problemf(0, "unknown driver %q", name).Advise("%s", human.Suggest(name, known, "")).In("driver")
}

// normalize checks what does not depend on a reference, and gives the driver its own name.
func (c *Connection) normalize() (problem *yamlfile.Problem) {
	for _, f := range c.fields() {
		if n := f.write(); n != nil && strings.ContainsFunc(n.Value, unicode.IsControl) {
			return problemf(0, "%s holds a control character or a line break", f.key).
				Advise("Put the value on one line in single quotes, where a backslash is itself.").In(f.key)
		}
	}
	if !hasReference(c.Port) {
		if _, problem = parsePort(c.Port); problem != nil {
			return problem
		}
	}
	if !hasReference(c.TrustServerCertificate) {
		if _, problem = parseSwitch("trust_server_certificate", c.TrustServerCertificate); problem != nil {
			return problem
		}
	}
	if hasReference(string(c.Driver)) {
		return nil
	}
	if c.Driver, problem = parseDriver(string(c.Driver)); problem != nil {
		return problem
	}
	switch {
	case c.Driver == engine.SQLite && c.Path == "" && c.URL == "":
		return problemf(0, "a SQLite database needs a path").Advise("Name its file, as in path: dev.db.").In("path")
	case c.Driver != engine.SQLite && c.Path != "":
		return problemf(0, "path is for SQLite alone").Advise("Use host and database, or url.").In("path")
	case c.Driver != engine.SQLite && c.Host == "" && c.URL == "":
		return problemf(0, "the connection has no host").Advise("Add host and database, or url.").In("host")
	case strings.Contains(c.Host, "://") || strings.Contains(c.Host, ";"):
		return problemf(0, "host holds a whole connection string").Advise("Move it to the key url.").In("host")
	}
	return nil
}

func hasReference(text string) bool { return strings.Contains(text, "${") }

func parsePort(text string) (int, *yamlfile.Problem) {
	port, err := strconv.Atoi(strings.TrimSpace(text))
	if text != "" && (err != nil || port < 1 || port > 65535) {
		return 0, problemf(0, "port cannot be %q", text).Advise("Use a number from 1 to 65535.").In("port")
	}
	return port, nil
}

func parseLockTimeout(text string) (time.Duration, *yamlfile.Problem) {
	timeout, err := human.ParseDuration(text)
	if text != "" && (err != nil || timeout == 0) {
		return 0, problemf(0, "lock_timeout cannot be %q", text).Advise("Use a duration with its unit, such as 30s or 2m.").In("lock_timeout")
	}
	return timeout, nil
}

// lookup gives the value of a reference.
type lookup func(secret.Reference) (string, error)

// expand fills in references. A password leaves the URL first, so that its value needs no escaping.
func (c Connection) expand(find lookup) (Connection, error) {
	c = c.withPasswordApart()
	for _, f := range c.fields() {
		n := f.write()
		if n == nil || !hasReference(n.Value) {
			continue
		}
		var err error
		if n.Value, err = secret.Expand(n.Value, find); err == nil {
			err = f.read(n)
		}
		if err != nil {
			return c, asProblem(err).In(f.key)
		}
	}
	if problem := c.normalize(); problem != nil {
		return c, problem
	}
	return c.withPasswordApart(), nil
}

func (c Connection) withPasswordApart() Connection {
	if c.URL == "" || c.Driver == engine.SQLite {
		return c
	}
	rest, password := secret.Split(c.URL, c.Driver == engine.Postgres)
	c.URL = rest
	if c.Password == "" {
		c.Password = password
	}
	return c
}

// semicolonSettings matches Host=db;Port=5432, which the driver takes for one unknown setting and no host.
var semicolonSettings = regexp.MustCompile(`^[\w ]+=\s*[^\s';]*\s*;\s*[\w ]+=`)

// resolve takes paths as relative to dir.
func (c Connection) resolve(dir string, find lookup) (engine.Connection, error) {
	c, err := c.expand(find)
	if err != nil {
		return engine.Connection{}, err
	}
	if c.Driver == engine.Postgres && semicolonSettings.MatchString(c.URL) {
		return engine.Connection{}, problemf(0, "url separates its settings with semicolons, which PostgreSQL does not read").
			Advise("Write postgres://user@host:5432/database, or use the keys host, port, database and user.").In("url")
	}
	for _, field := range [][2]string{{"host", c.Host}, {"path", c.Path}} {
		// Errors and lists name the host and the path, so neither may go further with a password in it.
		if _, password := secret.Split(field[1], true); password != "" {
			return engine.Connection{}, problemf(0, "%s holds a whole connection string, with a password", field[0]).
				Advise("Give it as url, with the driver of its server.").In(field[0])
		}
	}
	resolved := engine.Connection{
		Driver: c.Driver, URL: c.URL, Host: c.Host, Instance: c.Instance, Database: c.Database, User: c.User, Password: c.Password,
		Auth:    strings.ReplaceAll(strings.ToLower(c.Auth), "_", "-"),
		Encrypt: strings.ToLower(c.Encrypt),
	}
	if on, problem := parseSwitch("encrypt", c.Encrypt); problem == nil && c.Encrypt != "" {
		resolved.Encrypt = strconv.FormatBool(on)
	}
	// normalize has checked these two.
	resolved.Port, _ = parsePort(c.Port)
	resolved.TrustServerCertificate, _ = parseSwitch("", c.TrustServerCertificate)
	if err := splitHost(&resolved); err != nil {
		return resolved, err
	}
	if c.Driver == engine.SQLite && c.Path == "" {
		c.Path, resolved.URL = sqliteFile(c.URL), ""
	}
	if resolved.Path, err = absolute("path", c.Path, dir); err != nil {
		return resolved, err
	}
	resolved.Certificate, err = absolute("certificate", c.Certificate, dir)
	return resolved, err
}

func sqliteFile(url string) string {
	for _, prefix := range []string{"sqlite://", "sqlite:", "file://", "file:"} {
		if path, ok := strings.CutPrefix(url, prefix); ok {
			path, _, _ = strings.Cut(path, "?")
			return path
		}
	}
	return url
}

// splitHost takes apart host:5432, and tcp:host\INSTANCE,1433 as SQL Server's tools show it.
func splitHost(c *engine.Connection) error {
	host, port, instance := c.Host, "", ""
	if c.Driver != engine.Postgres {
		host, port, _ = strings.Cut(strings.TrimPrefix(host, "tcp:"), ",")
		host, instance, _ = strings.Cut(host, `\`)
	}
	if name, number, err := net.SplitHostPort(host); err == nil {
		host, port = name, number
	}
	number, problem := parsePort(port)
	switch {
	case problem != nil:
		return problem.In("host")
	case number != 0 && c.Port != 0 && number != c.Port:
		return problemf(0, "host names port %d, and port says %d", number, c.Port).Advise("Keep one of them.").In("host")
	case instance != "" && c.Instance != "" && !strings.EqualFold(instance, c.Instance):
		return problemf(0, "host names instance %s, and instance says %s", instance, c.Instance).Advise("Keep one of them.").In("host")
	}
	c.Host, c.Port = host, max(c.Port, number)
	if instance != "" {
		c.Instance = instance
	}
	return nil
}

// absolute takes either kind of slash, so that one file serves every operating system.
func absolute(key, path, dir string) (string, error) {
	if path == "" {
		return "", nil
	}
	hasDrive := len(path) > 2 && path[1] == ':' && strings.ContainsAny(path[2:3], `\/`)
	if runtime.GOOS != "windows" && (hasDrive || strings.HasPrefix(path, `\\`)) {
		return "", problemf(0, "%s is a path on Windows, and this is not Windows", path).
			Advise("Write it relative to the file, or as a ${VARIABLE}.").In(key)
	}
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if inHome, ok := strings.CutPrefix(path, "~"+string(filepath.Separator)); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", problemf(0, "~ has no meaning here: %v", err).Advise("Write the whole path.").In(key)
		}
		return filepath.Join(home, inHome), nil
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	return filepath.Join(dir, path), nil
}
