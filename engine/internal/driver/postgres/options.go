package postgres

import (
	"context"
	"crypto/tls"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/engine/internal/db"
)

// takeClientOptions takes out those of libpq's options that the driver does not know, and would
// send to the server as settings. One that only tunes the client is dropped. One that asks for a
// protection which the driver cannot give is refused.
func takeClientOptions(config *pgconn.Config) error {
	for _, key := range slices.Sorted(maps.Keys(config.RuntimeParams)) {
		value, honoured := config.RuntimeParams[key], true
		switch key {
		case "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout", "fallback_application_name",
			"gsslib", "gssdelegation", "sslcompression", "sslkeylogfile", "load_balance_hosts", "ssl_max_protocol_version", "pgbouncer":
		case "hostaddr":
			honoured = !strings.Contains(value, ",")
			useAddress(config, value)
		case "ssl_min_protocol_version":
			if value == "TLSv1.3" { // The driver takes nothing older than 1.2 in any case.
				requireTLS13(config)
			}
		case "gssencmode":
			honoured = value != "require"
		case "requiressl":
			honoured = value != "1"
		case "sslcrl", "sslcrldir", "requirepeer":
			honoured = value == ""
		default:
			continue
		}
		if !honoured {
			return db.Errorf(db.Misconfigured, "the PostgreSQL connection option %s=%s is not supported", key, value).
				WithHint("Leave it out. `encrypt: verify-full` encrypts the connection and checks the server's certificate.")
		}
		delete(config.RuntimeParams, key)
	}
	return nil
}

// requireTLS13 covers every attempt to connect: each host has its own settings, and so has the second try of sslmode=allow.
func requireTLS13(config *pgconn.Config) {
	for _, attempt := range append([]*pgconn.FallbackConfig{{TLSConfig: config.TLSConfig}}, config.Fallbacks...) {
		if attempt.TLSConfig != nil {
			attempt.TLSConfig.MinVersion = tls.VersionTLS13
		}
	}
}

// useAddress connects to an address, and keeps the host's name for checking the certificate.
func useAddress(config *pgconn.Config, address string) {
	if address == "" {
		return
	}
	if network, _ := pgconn.NetworkAddress(config.Host, config.Port); network == "unix" {
		config.Host, config.Fallbacks = address, nil
	}
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
}
