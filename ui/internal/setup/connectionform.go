package setup

import (
	"slices"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/profiles"
)

// connection is a profile's or a source's connection while it is in a form.
type connection struct{ profiles.Connection }

func (c *connection) isFile() bool { return c.Driver == engine.SQLite }

func (c *connection) isTSQL() bool { return !c.isFile() && c.Driver != engine.Postgres }

// settings leaves out what was typed for another driver before the user changed their mind.
func (c *connection) settings() profiles.Connection {
	kept := c.Connection
	switch {
	case c.isFile() && c.Path != "":
		return profiles.Connection{Driver: c.Driver, Path: c.Path}
	case c.isFile():
		return profiles.Connection{Driver: c.Driver, URL: c.URL}
	case c.isTSQL():
		kept.Path = ""
	default:
		kept.Path, kept.Auth, kept.Instance, kept.TrustServerCertificate = "", "", "", ""
	}
	return kept
}

// pages asks for the fields given and the driver, and then for what that driver needs.
func (c *connection) pages(first ...huh.Field) []*huh.Group {
	var drivers []huh.Option[engine.Driver]
	for _, driver := range engine.Drivers() {
		drivers = append(drivers, huh.NewOption(driver.Title(), driver))
	}
	return []*huh.Group{
		huh.NewGroup(append(first, huh.NewSelect[engine.Driver]().Title("Database").Options(drivers...).Value(&c.Driver))...),
		huh.NewGroup(input("File", "Relative to the configuration file.", &c.Path)).WithHideFunc(func() bool { return !c.isFile() }),
		c.server().WithHideFunc(c.isFile),
		c.security().WithHideFunc(func() bool { return !c.isTSQL() }),
	}
}

func (c *connection) server() *huh.Group {
	return huh.NewGroup(
		line("Host", "e.g. dw.example.com", &c.Host),
		line("Port", "default: the usual one", &c.Port),
		line("Database", "", &c.Database),
		line("User", "", &c.User),
		line("Password", "or ${VARIABLE}", &c.Password).EchoMode(huh.EchoModePassword),
		line("Encryption", "the driver's encrypt, or sslmode", &c.Encrypt),
		line("Connection string", "instead of the above; hidden", &c.URL).EchoMode(huh.EchoModePassword),
	).Description("A typed password goes to the system keyring, or stays in memory. The file only holds a reference to it.\n")
}

func (c *connection) security() *huh.Group {
	// A value that the form does not know, such as a reference, stays on offer.
	offer := func(current, usual string, others ...string) []huh.Option[string] {
		if current != "" && !slices.Contains(others, current) {
			others = append(others, current)
		}
		return append([]huh.Option[string]{huh.NewOption(usual, "")}, options(others)...)
	}
	return huh.NewGroup(
		huh.NewSelect[string]().Title("Sign-in").Value(&c.Auth).Options(offer(c.Auth, "sql", "windows", "kerberos",
			"entra-default", "entra-cli", "entra-service-principal", "entra-managed-identity", "entra-device-code")...),
		line("Named instance", "optional", &c.Instance),
		line("CA certificate", "a PEM file, for a private authority", &c.Certificate),
		choice("Trust the server", &c.TrustServerCertificate, offer(c.TrustServerCertificate, "false", "true")...),
	)
}
