package dsn

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Address is where a server listens. Without a port, SQL Server Browser is asked for the instance's.
type Address struct {
	Host     string
	Instance string
	Port     int
}

// String gives host\instance:port, without the parts that are not set.
func (a Address) String() string {
	text := a.Host
	if strings.Contains(text, ":") {
		text = "[" + text + "]"
	}
	if a.Instance != "" {
		text += `\` + a.Instance
	}
	if a.Port != 0 {
		text += ":" + strconv.Itoa(a.Port)
	}
	return text
}

var (
	otherProtocol = regexp.MustCompile(`(?i)^((np|lpc|admin):|\(localdb\)|\\\\)`)
	hostName      = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)
	instanceName  = regexp.MustCompile(`^[\pL\pN_$#&-]*$`)
)

// parseAddress reads [tcp:]host[\instance][,port], where a colon may stand for the comma.
func parseAddress(text string) (Address, error) {
	text, _ = cutPrefixFold(strings.TrimSpace(text), "tcp:")
	if text == "" {
		return Address{}, nil
	}
	if otherProtocol.MatchString(text) {
		return Address{}, refuse("the server must be reached over TCP").
			WithHint("Enable TCP/IP on it and give its host name; named pipes, shared memory and LocalDB are not supported.")
	}
	text, port, found := strings.Cut(text, ",")
	if !found {
		text, port = cutPort(text)
	}
	host, instance, _ := strings.Cut(strings.TrimSpace(text), `\`)
	if host = strings.Trim(host, "[]"); host == "." || strings.EqualFold(host, "(local)") {
		host = "localhost"
	}
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return Address{}, refuse("the server's name is not a host name or an IP address").
			WithHint(`Write host, host,port or host\instance. A whole connection string belongs in url.`)
	}
	number, err := parsePort(port)
	return Address{Host: host, Instance: instance, Port: number}, err
}

func cutPort(text string) (rest, port string) {
	if host, port, err := net.SplitHostPort(text); err == nil {
		return host, port
	}
	return text, ""
}

func parsePort(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || port == 0 {
		return 0, refuse("the port is not a number from 1 to 65535")
	}
	return int(port), nil
}

// address reads the server, the instance and the port of one origin: a string, or the fields.
func (v values) address() (Address, error) {
	address, err := parseAddress(v[keyServer])
	if err != nil {
		return Address{}, err
	}
	if instance := v[keyInstance]; instance != "" {
		address.Instance = instance
	}
	if !instanceName.MatchString(address.Instance) {
		return Address{}, refuse("the instance's name holds a character that no instance has")
	}
	if port := v[keyPort]; port != "" {
		address.Port, err = parsePort(port)
	}
	return address, err
}

// overriddenBy lays the parts that are set in b over a.
func (a Address) overriddenBy(b Address) Address {
	if b.Host != "" {
		a.Host = b.Host
	}
	if b.Instance != "" {
		// A port would win over the instance, and lead to the one that was overridden.
		a.Instance, a.Port = b.Instance, 0
	}
	if b.Port != 0 {
		a.Port = b.Port
	}
	return a
}
