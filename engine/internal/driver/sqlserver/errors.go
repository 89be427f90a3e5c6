package sqlserver

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	tds "github.com/microsoft/go-mssqldb"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/sqlserver/dsn"
)

const (
	missingObject  = 208
	noSuchDatabase = 4060
	loginFailed    = 18456
	// constraintConflict is raised for foreign keys and for CHECK constraints.
	constraintConflict = 547
	// fatalSeverity and above end the session.
	fatalSeverity = 20
)

// meaning is what some of the server's error numbers say.
type meaning struct {
	numbers    []int32
	class      db.Class
	retryAfter time.Duration
	hint       string
}

// meanings is in order of precedence, since one failure can raise several errors.
var meanings = []meaning{
	{numbers: []int32{1205}, class: db.Transient},
	// Write conflicts under snapshot isolation, on SQL Server and on Fabric.
	{numbers: []int32{3960, 24556, 24706}, class: db.Transient, hint: "Another transaction wrote to the same table; run the load again."},
	// A table was altered during a read under snapshot isolation.
	{numbers: []int32{3961}, class: db.Transient},
	{numbers: []int32{3952}, class: db.Unsupported, hint: "Set ALLOW_SNAPSHOT_ISOLATION ON in the database that the message names too."},
	{numbers: []int32{1222}, class: db.LockTimeout, hint: "Another session holds a lock; wait for it, or raise lock_timeout."},
	// Throttling, and a pool that is resuming.
	{numbers: []int32{10928, 10929, 40501, 42109, 49918, 49919, 49920}, class: db.Transient, retryAfter: 10 * time.Second},
	// Failovers and reconfigurations.
	{numbers: []int32{4221, 6005, 24804, 40020, 40143, 40166, 40197, 40540, 40613}, class: db.Transient, retryAfter: 5 * time.Second},
	{numbers: []int32{64, 233, 596, 10053, 10054, 10060}, class: db.Transient},
	// A database that is failing over answers as one that does not exist.
	{numbers: []int32{noSuchDatabase}, class: db.Unreachable, hint: "Check the database's name, and that the login has a user in it."},
	{numbers: []int32{42108}, hint: "The pool is paused; resume it in the Azure portal."},
	{numbers: []int32{40615, 40914}, class: db.Forbidden, hint: "Allow this machine's address in the server's firewall."},
	{numbers: []int32{40544, 1105}, hint: "The database is full; free some space or raise its size limit."},
	{numbers: []int32{9002, 40552}, hint: "The transaction log is full; free it, or load in smaller ranges."},
	{numbers: []int32{2601, 2627}, class: db.Duplicate},
	{numbers: []int32{511, 1056, 1701, 1702}, class: db.TooWide},
	{numbers: []int32{loginFailed}, class: db.Forbidden, hint: "Check user, password and auth."},
	{numbers: []int32{3906}, class: db.Forbidden, hint: "The database is read-only; connect to the primary."},
	{numbers: []int32{229, 230, 262, 297, 300, 916, 1088, 2760, 15247}, class: db.Forbidden},
	// Syntax, then names that do not resolve.
	{numbers: []int32{102, 105, 156, 174, 4145, 103010}, class: db.Invalid},
	{numbers: []int32{137, 195, 207, missingObject, 209, 911, 2812, 4104, 4121, 40515}, class: db.Invalid},
}

func meaningOf(err error) (meaning, bool) {
	if i := slices.IndexFunc(meanings, func(m meaning) bool { return hasNumber(err, m.numbers...) }); i >= 0 {
		return meanings[i], true
	}
	return meaning{}, false
}

// raised lists the errors that the server sent, first to last.
func raised(err error) []tds.Error {
	last, ok := errors.AsType[tds.Error](err)
	switch {
	case !ok:
		return nil
	case len(last.All) == 0:
		return []tds.Error{last}
	default:
		return last.All
	}
}

func hasNumber(err error, numbers ...int32) bool {
	return slices.ContainsFunc(raised(err), func(e tds.Error) bool { return slices.Contains(numbers, numberOf(e)) })
}

// numberOf looks behind the one number that Babelfish gives to all the errors that it does not translate.
func numberOf(e tds.Error) int32 {
	const untranslated = 33557097
	switch {
	case e.Number != untranslated:
		return e.Number
	case strings.Contains(e.Message, "lock timeout"):
		return 1222
	case strings.HasPrefix(e.Message, "permission denied"):
		return 229
	case strings.HasPrefix(e.Message, "syntax error"):
		return 102
	case strings.HasSuffix(e.Message, "does not exist"):
		return missingObject
	default:
		return e.Number
	}
}

// refusesRow knows the errors of constraints and conversions, and takes any that a user defined for a trigger's.
func refusesRow(e tds.Error) bool {
	const firstOfUsers, lastOfUsers = 50000, 100000
	constraints := []int32{515, constraintConflict, 550, 1946, 2601, 2627, 3609}
	conversions := []int32{220, 232, 241, 242, 245, 2628, 8114, 8115, 8152}
	return slices.Contains(constraints, e.Number) || slices.Contains(conversions, e.Number) || e.Number >= firstOfUsers && e.Number < lastOfUsers
}

// answered reports whether the server refused a request and kept the session.
func answered(err error) bool {
	all := raised(err)
	_, fatal := errors.AsType[tds.ServerError](err)
	return len(all) > 0 && !fatal && !slices.ContainsFunc(all, func(e tds.Error) bool { return e.Class >= fatalSeverity })
}

// dropped reports whether the network failed. The driver flattens some such errors into text.
func dropped(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, stream := errors.AsType[tds.StreamError](err)
	return network || stream || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, driver.ErrBadConn) || err != nil && strings.HasPrefix(err.Error(), "failed to send")
}

func classify(err error) *db.Error {
	all := raised(err)
	switch {
	case len(all) > 0:
	case dropped(err):
		return db.Errorf(db.Transient, "the connection to the server was lost: %v", err)
	default:
		return db.Errorf(db.Failure, "%v", err)
	}
	messages := make([]string, len(all))
	for i, e := range all {
		messages[i] = fmt.Sprintf("%s (error %d)", strings.TrimSpace(e.Message), e.Number)
	}
	classified := &db.Error{Message: strings.Join(slices.Compact(messages), "; ")}
	classified.BadRow = answered(err) && slices.ContainsFunc(all, refusesRow)
	if m, known := meaningOf(err); known {
		classified.Class, classified.RetryAfter, classified.Hint = m.class, m.retryAfter, m.hint
	} else if hasNumber(err, constraintConflict) && !strings.Contains(classified.Message, "CHECK") {
		classified.Class = db.NoParent
	} else if !answered(err) {
		classified.Class = db.Transient
	}
	return classified
}

// loginError classifies a failure to connect. The driver's errors of TLS and of instance look-up
// can be told apart only by their text.
func (k *connector) loginError(err error) error {
	if own, ok := errors.AsType[*db.Error](err); ok {
		return own
	}
	failure := db.Errorf(db.Failure, "cannot connect to %s: %v", k.Location(), err)
	switch text := err.Error(); {
	case len(raised(err)) > 0:
		failure = classify(err)
		if k.platform == fabric && !k.settings.Login.Auth.Entra() && hasNumber(err, loginFailed) {
			failure.Hint = "Fabric takes Entra ID only; set auth to entra-default or another entra mode."
		}
	case strings.Contains(text, "x509:"), strings.Contains(text, "certificate"):
		failure.Hint = "Set certificate to the PEM file of the authority that signed the server's certificate, and connect by " +
			"the name in it. For a self-signed server that you trust, set trust_server_certificate: true."
	case strings.Contains(text, "does not support encryption"):
		failure.Hint = "Give the server a certificate, or on a network that you trust set encrypt: disable."
	case strings.Contains(text, "no instance matching"):
		failure.Class = db.Unreachable
		failure.Hint = "Check the instance's name and that SQL Server Browser answers on UDP port 1434, or set port."
	case strings.Contains(text, "TLS Handshake failed: cannot read"):
		failure.Class = db.Unreachable
		failure.Hint = "The server answered, and then ended the TLS handshake. An older one does that if it can sign only with SHA-1: " +
			"update its Windows and its certificate. Until then, the variable GODEBUG=tlssha1=1 allows SHA-1 on every connection " +
			"of one process, and on a network that you trust, encrypt: disable does without TLS on this one."
	case dropped(err), errors.Is(err, errLoginTimeout), strings.Contains(text, "unable to open tcp connection"):
		failure.Class = db.Unreachable
		failure.Hint = "Check host and port, that the server accepts TCP connections, and any firewall between."
	case k.settings.Login.Auth == dsn.Kerberos:
		failure.Hint = "Run kinit, or set user to name@REALM with its password. KRB5_CONFIG names the configuration file."
	}
	return failure
}
