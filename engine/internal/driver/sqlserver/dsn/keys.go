package dsn

import (
	"regexp"
	"slices"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"

	"tidemark/engine/internal/db"
)

// The keys that this package reads itself.
const (
	keyServer          = msdsn.Server
	keyPort            = msdsn.Port
	keyInstance        = "instance"
	keyDatabase        = msdsn.Database
	keyUser            = msdsn.UserID
	keyPassword        = msdsn.Password
	keyAuthentication  = "fedauth"
	keyIntegrated      = "integrated security"
	keyAuthenticator   = "authenticator"
	keyEncrypt         = msdsn.Encrypt
	keyTrust           = msdsn.TrustServerCertificate
	keyCertificate     = msdsn.Certificate
	keyTimeout         = msdsn.ConnectionTimeout
	keyAlwaysEncrypted = "columnencryption"
	keyApplication     = "applicationclientid"
	keyClientCert      = "clientcertpath"
	keyResource        = "resource id"
	keyTicketCache     = "krb5-credcachefile"
)

// synonyms lists each key's spellings in ADO.NET, ODBC and JDBC, in the form that fold gives.
var synonyms = map[string][]string{
	keyServer:          {"datasource", "address", "addr", "networkaddress", "servername"},
	keyPort:            {"portnumber"},
	keyInstance:        {"instancename"},
	keyDatabase:        {"initialcatalog", "databasename"},
	keyUser:            {"user", "uid", "username", "msiclientid", "aadsecureprincipalid"},
	keyPassword:        {"pwd", "aadsecureprincipalsecret"},
	keyAuthentication:  {"authentication"},
	keyIntegrated:      {"trustedconnection"},
	keyAuthenticator:   {"authenticationscheme"},
	keyTimeout:         {"connecttimeout", "timeout", "logintimeout", "dialtimeout"},
	keyAlwaysEncrypted: {"columnencryptionsetting"},
	keyEncrypt:         nil,
	keyTrust:           nil,
	keyCertificate:     nil,
	keyApplication:     nil,
	keyClientCert:      nil,
	keyResource:        nil,
}

// passedOn are the keys that go to the driver as they are.
var passedOn = []string{
	msdsn.ServerCertificate, msdsn.HostNameInCertificate, msdsn.TLSMin, msdsn.PacketSize, msdsn.KeepAlive,
	msdsn.ServerSpn, msdsn.WorkstationID, msdsn.ApplicationIntent, msdsn.MultiSubnetFailover,
	msdsn.FailoverPartner, msdsn.FailOverPort, msdsn.FailoverPartnerSpn, msdsn.NoTraceID, msdsn.EpaEnabled,
	"krb5-configfile", "krb5-keytabfile", keyTicketCache, "krb5-realm", "krb5-dnslookupkdc", "krb5-udppreferencelimit",
}

// ignored are keys that tune another client, or that would change values on their way.
var ignored = strings.Fields(`
	app appname applicationname wsid driver provider description protocol language currentlanguage
	persistsecurityinfo multipleactiveresultsets marsconnection enlist replication typesystemversion
	pooling minpoolsize maxpoolsize poolblockingperiod connectionlifetime loadbalancetimeout
	commandtimeout querytimeout sockettimeout connectretrycount connectretryinterval disableretry
	transparentnetworkipresolution ipaddresspreference sendstringparametersasunicode selectmethod
	responsebuffering log timezone guidconversion`)

// fold drops the differences of case and spacing between spellings of one word.
func fold(word string) string { return spacing.Replace(strings.ToLower(strings.TrimSpace(word))) }

var spacing = strings.NewReplacer(" ", "", "_", "", "-", "")

func canonical(key string) (string, bool) {
	key = fold(key)
	for name, others := range synonyms {
		if key == fold(name) || slices.Contains(others, key) {
			return name, true
		}
	}
	i := slices.IndexFunc(passedOn, func(name string) bool { return key == fold(name) })
	if i < 0 {
		return "", false
	}
	return passedOn[i], true
}

// values holds settings under their canonical keys. It holds no empty one.
type values map[string]string

func (v values) set(key, value string) {
	if value != "" {
		v[key] = value
	}
}

var plainWord = regexp.MustCompile(`^[A-Za-z _-]{1,40}$`)

// read refuses unknown keys, since a mistyped "database" would send a load to the default one.
func read(text string) (values, error) {
	pairs, err := split(text)
	if err != nil {
		return nil, refuse("the connection string %v", err).
			WithHint("Write sqlserver://user:password@host?database=name, or paste an ADO.NET, ODBC or JDBC string.")
	}
	v, afterPassword := values{}, false
	for _, p := range pairs {
		key, known := canonical(p.key)
		switch {
		case known:
			v.set(key, p.value)
		case slices.Contains(ignored, fold(p.key)):
		case afterPassword || !plainWord.MatchString(p.key):
			// What follows a password may be the rest of it.
			return nil, refuse("the connection string has an unknown setting").
				WithHint("Check the spelling of what follows the password, and quote a password that holds a semicolon.")
		default:
			return nil, refuse("the connection string has the unknown setting %q", p.key).WithHint("Correct it or remove it.")
		}
		afterPassword = key == keyPassword && p.value != ""
	}
	return v, nil
}

func refuse(format string, args ...any) *db.Error {
	return db.Errorf(db.Misconfigured, format, args...)
}

func isOn(value string) bool {
	return slices.Contains([]string{"true", "yes", "1", "sspi", "enabled"}, fold(value))
}
