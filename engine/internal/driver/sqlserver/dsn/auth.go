package dsn

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// Auth is a way of signing in.
type Auth string

// The modes that a profile can name.
const (
	SQL                   Auth = "sql"
	Windows               Auth = "windows"
	Kerberos              Auth = "kerberos"
	EntraDefault          Auth = "entra-default"
	EntraCLI              Auth = "entra-cli"
	EntraServicePrincipal Auth = "entra-service-principal"
	EntraManagedIdentity  Auth = "entra-managed-identity"
	EntraDeviceCode       Auth = "entra-device-code"
)

// The modes that only a connection string can name.
const (
	EntraPassword         Auth = "entra-password"
	EntraAccessToken      Auth = "entra-access-token"
	EntraDeveloperCLI     Auth = "entra-developer-cli"
	EntraEnvironment      Auth = "entra-environment"
	EntraWorkloadIdentity Auth = "entra-workload-identity"
)

// Entra reports whether the mode signs in with a token.
func (a Auth) Entra() bool { return strings.HasPrefix(string(a), "entra-") }

var profileModes = []Auth{
	SQL, Windows, Kerberos, EntraDefault, EntraCLI, EntraServicePrincipal, EntraManagedIdentity, EntraDeviceCode,
}

const modesHint = "Set auth to sql, windows, kerberos, entra-default, entra-cli, entra-service-principal, " +
	"entra-managed-identity or entra-device-code."

// pastedModes has the values of Authentication and fedauth, folded and without "activedirectory".
var pastedModes = map[string]Auth{
	"sqlpassword":                 SQL,
	"default":                     EntraDefault,
	"integrated":                  EntraDefault,
	"azcli":                       EntraCLI,
	"serviceprincipal":            EntraServicePrincipal,
	"application":                 EntraServicePrincipal,
	"managedidentity":             EntraManagedIdentity,
	"msi":                         EntraManagedIdentity,
	"devicecode":                  EntraDeviceCode,
	"devicecodeflow":              EntraDeviceCode,
	"interactive":                 EntraDeviceCode, // a terminal may have no browser beside it
	"password":                    EntraPassword,
	"serviceprincipalaccesstoken": EntraAccessToken,
	"azuredevelopercli":           EntraDeveloperCLI,
	"environment":                 EntraEnvironment,
	"workloadidentity":            EntraWorkloadIdentity,
}

// Login is who signs in, and how.
type Login struct {
	Auth           Auth
	User, Password string
	// Application is the client ID of the registered application through which a person signs in.
	Application string
	// ClientCertificate is a service principal's certificate file; Password then unlocks it.
	ClientCertificate string
	// Resource is the resource ID of a user-assigned managed identity.
	Resource string
}

func (v values) login(named string) (Login, error) {
	auth, err := v.auth(named)
	if err != nil {
		return Login{}, err
	}
	// Elsewhere than on Windows, single sign-on means a Kerberos ticket.
	if auth == Windows && v[keyUser] == "" && runtime.GOOS != "windows" {
		auth = Kerberos
	}
	login := Login{
		Auth: auth, User: v[keyUser], Password: v[keyPassword],
		Application: v[keyApplication], ClientCertificate: v[keyClientCert], Resource: v[keyResource],
	}
	return login, login.check()
}

func (v values) auth(named string) (Auth, error) {
	if named != "" {
		auth := Auth(strings.ToLower(named))
		if !slices.Contains(profileModes, auth) {
			return "", refuse("auth %q is unknown", named).WithHint(modesHint)
		}
		return auth, nil
	}
	if pasted := fold(v[keyAuthentication]); pasted != "" && pasted != "notspecified" {
		auth, known := pastedModes[strings.TrimPrefix(pasted, "activedirectory")]
		if !known {
			return "", refuse("the connection string asks for a kind of authentication that is not supported").WithHint(modesHint)
		}
		return auth, nil
	}
	switch scheme := fold(v[keyAuthenticator]); {
	case scheme == "krb5" || scheme == "javakerberos":
		return Kerberos, nil
	case scheme != "", isOn(v[keyIntegrated]), strings.Contains(v[keyUser], `\`), v[keyUser] == "" && runtime.GOOS == "windows":
		return Windows, nil
	default:
		return SQL, nil
	}
}

func (l Login) check() error {
	switch {
	case l.Auth == SQL && l.User == "":
		return refuse("the connection has no user").WithHint("Set user and password, or choose another way in. %s", modesHint)
	case l.Auth == Windows && l.User != "" && !strings.Contains(l.User, `\`):
		return refuse("a Windows login needs its domain").WithHint(`Write user as DOMAIN\name, or leave it out for single sign-on.`)
	case l.Auth == EntraServicePrincipal && (l.User == "" || l.Password == "" && l.ClientCertificate == ""):
		return refuse("a service principal needs a user and a password").
			WithHint("Set user to its client ID, or client-id@tenant-id, and password to its secret.")
	case l.Auth == EntraPassword && l.Application == "":
		return refuse("signing in to Entra ID with a password needs a registered application").
			WithHint("Set auth to entra-device-code or entra-cli, or add ApplicationClientID to the connection string.")
	case l.Auth == EntraAccessToken && l.Password == "":
		return refuse("the access token is missing").WithHint("Give it as the password.")
	default:
		return nil
	}
}

// ticketCache finds the file that kinit wrote. The driver knows neither its default place nor
// the FILE: prefix.
func ticketCache() string {
	if name := os.Getenv("KRB5CCNAME"); name != "" {
		return strings.TrimPrefix(name, "FILE:")
	}
	return fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())
}
