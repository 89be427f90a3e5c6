package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/tsql"
)

// The platforms, under the names of their drivers.
const (
	sqlServer = "sqlserver"
	synapse   = "synapse"
	fabric    = "fabric"
)

var platformNames = map[string]string{
	sqlServer: "SQL Server or Azure SQL",
	synapse:   "a Synapse dedicated pool",
	fabric:    "a Fabric warehouse",
}

// Values of SERVERPROPERTY('EngineEdition').
const (
	editionAzureDatabase   = 5
	editionDedicatedPool   = 6
	editionManagedInstance = 8
	editionOnDemand        = 11 // Synapse serverless, and Fabric
	editionFabricDatabase  = 12
)

const identityQuery = `SELECT CAST(SERVERPROPERTY('EngineEdition') AS int),
	CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)), DB_NAME(),
	CAST(DATABASEPROPERTYEX(DB_NAME(), 'Edition') AS nvarchar(128)),
	CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)),
	CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS nvarchar(128)), ` + tsql.ServerName + `, USER_NAME(), SUSER_SNAME()`

// abortOnError makes the server end a batch at its first error.
const abortOnError = "SET XACT_ABORT ON"

// identity is what a server says about itself.
type identity struct {
	edition  int64
	version  string
	database string
	// tier is the database's edition, such as GeneralPurpose or DataWarehouse.
	tier string
}

func (id identity) majorVersion() int {
	major, _, _ := strings.Cut(id.version, ".")
	number, _ := strconv.Atoi(major)
	return number
}

// platform tells Fabric from a serverless pool, which share an edition, by the host's name, then
// by the database's edition. Behind an alias that settles neither, the profile is believed.
func (id identity) platform(host, configured string) (string, error) {
	host = strings.ToLower(host)
	switch {
	case id.edition == editionDedicatedPool:
		return synapse, nil
	case id.edition != editionOnDemand:
		return sqlServer, nil
	case strings.HasSuffix(host, ".fabric.microsoft.com"), strings.HasSuffix(host, ".pbidedicated.windows.net"):
		return fabric, nil
	case !strings.Contains(host, "-ondemand.") && (configured == fabric || strings.HasSuffix(id.tier, "Warehouse")):
		return fabric, nil
	default:
		return "", db.Errorf(db.Misconfigured, "%s is a Synapse serverless pool, which has no tables to load and no INSERT or UPDATE", host).
			WithHint("Connect to a dedicated pool or a Fabric warehouse. If this is Fabric under another name, set driver to fabric.")
	}
}

// sessionOptions lists the settings that a platform's documentation allows.
func (k *connector) sessionOptions(platform string) []string {
	options := []string{"SET NOCOUNT OFF"}
	if k.lockTimeout > 0 {
		options = append(options, fmt.Sprintf("SET LOCK_TIMEOUT %d", max(k.lockTimeout.Milliseconds(), 1)))
	}
	if platform != fabric {
		options = append(options, abortOnError)
	}
	if platform == sqlServer {
		options = append(options, tsql.YieldInDeadlocks)
	}
	return options
}

// greet identifies the server and sets the session's options, in one round trip if the server is
// what the profile says, or has been met before.
func (c *conn) greet(ctx context.Context) error {
	k := c.connector
	options := k.sessionOptions(k.platform)
	if learnt := k.options.Load(); learnt != nil {
		options = *learnt
	}
	err := c.identify(ctx, options)
	if c.refused(ctx, err) {
		options = nil
		err = c.identify(ctx, nil)
	}
	if err != nil {
		return err
	}
	if options == nil || k.options.Load() == nil {
		if options, err = c.completeOptions(ctx, options); err != nil {
			return err
		}
		k.options.Store(&options)
	}
	c.abortsOnError = slices.Contains(options, abortOnError)
	c.warn(options)
	return nil
}

func (c *conn) identify(ctx context.Context, options []string) error {
	batch := strings.Join(append([]string{identityQuery}, options...), separator)
	row, err := c.row(ctx, db.Statement{SQL: batch})
	if err != nil {
		return err
	}
	c.identity = identity{edition: row.Int(0), version: row.Text(1), database: row.Text(2), tier: row.Text(3)}
	c.server.Version, c.server.Identity = c.identity.version, strings.ToLower(c.connector.settings.Address.String()+"/"+c.identity.database)
	c.server.Database, c.server.Collation, c.server.Replica = c.identity.database, row.Text(4), row.Text(5) == "READ_ONLY"
	c.server.Name, c.server.User, c.server.Login = row.Text(6), row.Text(7), row.Text(8)
	c.server.Hosted = c.identity.edition == editionAzureDatabase || c.identity.edition == editionFabricDatabase
	c.server.Platform, err = c.identity.platform(c.connector.settings.Address.Host, c.connector.platform)
	return err
}

// completeOptions sends the options that are not set yet, one by one, as a warehouse may refuse any.
func (c *conn) completeOptions(ctx context.Context, set []string) ([]string, error) {
	for _, option := range c.connector.sessionOptions(c.server.Platform) {
		if slices.Contains(set, option) {
			continue
		}
		err := c.set(ctx, option)
		if err == nil {
			set = append(set, option)
		} else if !c.refused(ctx, err) {
			return nil, err
		}
	}
	return set, nil
}

// set sends one option of the session.
func (c *conn) set(ctx context.Context, option string) error {
	return c.Trace(db.Statement{SQL: option}, func() error {
		_, err := c.exec(ctx, option, nil)
		return err
	})
}

func (c *conn) warn(options []string) {
	server, configured := &c.server, c.connector.platform
	if server.Platform != configured {
		server.Warnings = append(server.Warnings, fmt.Sprintf("the profile's driver is %s, but the server is %s; set driver to %s",
			configured, platformNames[server.Platform], server.Platform))
	}
	for _, option := range c.connector.sessionOptions(server.Platform) {
		if strings.Contains(option, "LOCK_TIMEOUT") && !slices.Contains(options, option) {
			server.Warnings = append(server.Warnings, "the server refuses SET LOCK_TIMEOUT, so a wait for a lock has no bound")
		}
	}
}

// warehouse reports whether the server lacks row indexes, triggers and application locks.
func (c *conn) warehouse() bool { return c.server.Platform != sqlServer }
