// Package dsn turns a profile's connection, with a string in any of the forms that Microsoft's
// tools hand out, into settings for go-mssqldb.
//
// The driver's own parser is not given the user's text: it takes an unknown scheme for localhost,
// checks no certificate unless asked, and applies a connection time-out to every later read.
package dsn

import (
	"crypto/x509"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/microsoft/go-mssqldb/msdsn"

	"tidemark/engine/internal/db"
)

const (
	defaultLoginTimeout = 30 * time.Second
	// packetSize stays within one TLS record, as an encrypted connection requires.
	packetSize = "16000"
)

// Settings are a connection's checked settings.
type Settings struct {
	Address  Address
	Database string
	Login    Login
	// LoginTimeout bounds dialling and signing in, and nothing after that.
	LoginTimeout time.Duration
	// Secrets lists the passwords, in each spelling that a message might hold.
	Secrets []string

	authority string
	driver    values
}

// Resolve lays a connection's fields over its URL and checks the result. It does no I/O.
func Resolve(config db.Config) (Settings, error) {
	v, err := read(config.URL)
	if err != nil {
		return Settings{}, err
	}
	s := Settings{Secrets: spellings(v[keyPassword], config.Password)}
	if s.Address, err = resolveAddress(v, config); err != nil {
		return Settings{}, err
	}
	v.override(config)
	if s.Login, err = v.login(config.Auth); err != nil {
		return Settings{}, err
	}
	if s.LoginTimeout, err = v.loginTimeout(); err != nil {
		return Settings{}, err
	}
	if err := v.checkEncryption(); err != nil {
		return Settings{}, err
	}
	s.Database, s.authority = v[keyDatabase], v[keyCertificate]
	s.driver = s.forDriver(v)

	withoutFiles := maps.Clone(s.driver)
	delete(withoutFiles, msdsn.ServerCertificate)
	_, err = withoutFiles.parse()
	return s, err
}

func resolveAddress(v values, config db.Config) (Address, error) {
	fields := values{keyServer: config.Host, keyInstance: config.Instance}
	if config.Port != 0 {
		fields[keyPort] = strconv.Itoa(config.Port)
	}
	pasted, err := v.address()
	if err != nil {
		return Address{}, err
	}
	given, err := fields.address()
	if err != nil {
		return Address{}, err
	}
	address := pasted.overriddenBy(given)
	if address.Host == "" {
		return Address{}, refuse("the connection names no host").WithHint("Set host, or a url that names the server.")
	}
	return address, nil
}

func (v values) override(config db.Config) {
	v.set(keyDatabase, config.Database)
	v.set(keyUser, config.User)
	v.set(keyPassword, config.Password)
	v.set(keyEncrypt, config.Encrypt)
	if config.Certificate != "" {
		v[keyCertificate] = config.Certificate
		delete(v, keyTrust)
		delete(v, msdsn.ServerCertificate)
	}
	if config.TrustServerCertificate {
		v[keyTrust] = "true"
	}
}

func (v values) loginTimeout() (time.Duration, error) {
	if v[keyTimeout] == "" {
		return defaultLoginTimeout, nil
	}
	seconds, err := strconv.ParseUint(v[keyTimeout], 10, 31)
	if err != nil {
		return 0, refuse("the connection time-out is not a number of seconds")
	}
	if seconds == 0 {
		return defaultLoginTimeout, nil
	}
	return time.Duration(seconds) * time.Second, nil
}

func (v values) checkEncryption() error {
	modes := []string{"", "true", "yes", "1", "mandatory", "strict", "false", "no", "0", "optional", "disable"}
	switch {
	case !slices.Contains(modes, strings.ToLower(v[keyEncrypt])):
		return refuse("encrypt has an unknown value").WithHint("Set encrypt to true, strict, false or disable.")
	case strings.EqualFold(v[keyEncrypt], "strict") && isOn(v[keyTrust]):
		return refuse("strict encryption always checks the server's certificate").
			WithHint("Remove trust_server_certificate and set certificate, or set encrypt to true.")
	case isOn(v[keyAlwaysEncrypted]):
		return refuse("Always Encrypted is not supported").
			WithHint("Remove the column encryption setting, and leave encrypted columns out of the load.")
	default:
		return nil
	}
}

func (s Settings) forDriver(v values) values {
	out := values{
		keyServer: s.Address.Host, keyEncrypt: "true", msdsn.PacketSize: packetSize,
		msdsn.Protocol: "tcp", msdsn.AppName: db.Application, msdsn.DisableRetry: "true",
	}
	for _, key := range append([]string{keyDatabase, keyEncrypt, keyTrust}, passedOn...) {
		out.set(key, v[key])
	}
	if fold(out[msdsn.ApplicationIntent]) == "readonly" {
		out[msdsn.ApplicationIntent] = "ReadOnly"
	}
	if s.Login.Auth == Kerberos {
		out[keyAuthenticator] = "krb5"
		if out[keyTicketCache] == "" {
			out[keyTicketCache] = ticketCache()
		}
	}
	return out
}

// parse hands the values to the driver in ODBC's form, whose braces can quote anything.
func (v values) parse() (msdsn.Config, error) {
	text := "odbc:"
	for key, value := range v {
		text += key + "={" + strings.ReplaceAll(value, "}", "}}") + "};"
	}
	config, err := msdsn.Parse(text)
	if err != nil {
		return config, refuse("the connection's settings are not valid: %v", err)
	}
	return config, nil
}

// Driver gives the driver's configuration. It reads the certificate files.
func (s Settings) Driver() (msdsn.Config, error) {
	config, err := s.driver.parse()
	if err != nil {
		return config, err
	}
	config.Instance, config.Port = s.Address.Instance, uint64(s.Address.Port)
	config.DialTimeout = s.LoginTimeout
	if !s.Login.Auth.Entra() {
		config.User, config.Password = s.Login.User, s.Login.Password
	}
	if s.authority != "" && config.TLSConfig != nil {
		config.TLSConfig.RootCAs, err = readAuthority(s.authority)
	}
	return config, err
}

// readAuthority goes by a file's content, where the driver goes by its extension.
func readAuthority(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, refuse("cannot read the certificate: %v", err)
	}
	pool := x509.NewCertPool()
	if certificate, err := x509.ParseCertificate(content); err == nil {
		pool.AddCert(certificate)
	} else if !pool.AppendCertsFromPEM(content) {
		return nil, refuse("%s holds no certificate", path).WithHint("Set certificate to a PEM or DER file.")
	}
	return pool, nil
}

func spellings(passwords ...string) []string {
	var all []string
	for _, password := range passwords {
		if password != "" {
			inURL := strings.TrimPrefix(url.UserPassword("", password).String(), ":")
			all = append(all, password, inURL, url.QueryEscape(password))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
