package setup

import (
	"errors"
	"slices"
	"strings"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/profiles"
	"tidemark/ui/internal/desk"
)

// draft is a profile while it is in the form.
type draft struct {
	profiles.Profile
	desk    *desk.Desk
	isNew   bool
	control engine.Control
}

func newDraft(d *desk.Desk, p profiles.Profile) *draft {
	draft := &draft{Profile: p, desk: d, isNew: p.Name == ""}
	if p.Control != nil {
		draft.control = *p.Control
	}
	return draft
}

func (p *draft) title() string {
	if p.isNew {
		return "New profile"
	}
	return "Edit " + p.Name
}

func (p *draft) isFile() bool { return p.Driver == engine.SQLite }

func (p *draft) isTSQL() bool { return !p.isFile() && p.Driver != engine.Postgres }

// profile leaves out what was typed for another driver before the user changed their mind.
func (p *draft) profile() profiles.Profile {
	profile := p.Profile
	profile.Name = strings.TrimSpace(profile.Name)
	switch {
	case p.isFile() && p.Path != "":
		profile.Connection = profiles.Connection{Driver: p.Driver, Path: p.Path}
	case p.isFile():
		profile.Connection = profiles.Connection{Driver: p.Driver, URL: p.URL}
	case p.isTSQL():
		profile.Path = ""
	default:
		profile.Path, profile.Auth, profile.Instance, profile.TrustServerCertificate = "", "", "", ""
	}
	if profile.Control = nil; p.control.Table != "" {
		profile.Control = new(p.control)
	}
	return profile
}

func (p *draft) ask() {
	var drivers []huh.Option[engine.Driver]
	for _, driver := range engine.Drivers() {
		drivers = append(drivers, huh.NewOption(driver.Title(), driver))
	}
	first := []huh.Field{huh.NewSelect[engine.Driver]().Title("Database").Options(drivers...).Value(&p.Driver)}
	if p.isNew {
		first = slices.Insert(first, 0, huh.Field(input("Name", "Such as dev or prod.", &p.Name).Validate(p.unused)))
	}
	ask(p.desk, p.title(), p.test,
		huh.NewGroup(first...),
		huh.NewGroup(input("File", "Relative to the configuration file.", &p.Path)).WithHideFunc(func() bool { return !p.isFile() }),
		p.server().WithHideFunc(p.isFile),
		p.security().WithHideFunc(func() bool { return !p.isTSQL() }),
		p.use(),
	)
}

func (p *draft) unused(name string) error {
	if slices.ContainsFunc(p.desk.Profiles, func(s profiles.Summary) bool { return strings.EqualFold(s.Name, strings.TrimSpace(name)) }) {
		return errors.New("there is a profile of that name already")
	}
	return required(name)
}

func (p *draft) server() *huh.Group {
	return huh.NewGroup(
		line("Host", "e.g. dw.example.com", &p.Host),
		line("Port", "default: the usual one", &p.Port),
		line("Database", "", &p.Database),
		line("User", "", &p.User),
		line("Password", "or ${VARIABLE}", &p.Password).EchoMode(huh.EchoModePassword),
		line("Encryption", "the driver's encrypt, or sslmode", &p.Encrypt),
		line("Connection string", "instead of the above; hidden", &p.URL).EchoMode(huh.EchoModePassword),
	).Description("A typed password goes to the system keyring, or stays in memory. The file only holds a reference to it.\n")
}

func (p *draft) security() *huh.Group {
	// A value that the form does not know, such as a reference, stays on offer.
	offer := func(current, usual string, others ...string) []huh.Option[string] {
		if current != "" && !slices.Contains(others, current) {
			others = append(others, current)
		}
		return append([]huh.Option[string]{huh.NewOption(usual, "")}, options(others)...)
	}
	return huh.NewGroup(
		huh.NewSelect[string]().Title("Sign-in").Value(&p.Auth).Options(offer(p.Auth, "sql", "windows", "kerberos",
			"entra-default", "entra-cli", "entra-service-principal", "entra-managed-identity", "entra-device-code")...),
		line("Named instance", "optional", &p.Instance),
		line("CA certificate", "a PEM file, for a private authority", &p.Certificate),
		choice("Trust the server", &p.TrustServerCertificate, offer(p.TrustServerCertificate, "false", "true")...),
	)
}

func (p *draft) use() *huh.Group {
	return huh.NewGroup(
		yesNo("Production", &p.Production),
		yesNo("Read-only", &p.ReadOnly),
		yesNo("Default profile", &p.Default),
		line("Control table", "optional, e.g. dbo.controlo_carga", &p.control.Table),
		line(" name column", "e.g. tabela_origem", &p.control.NameColumn),
		line(" watermark column", "e.g. ultimo_watermark", &p.control.WatermarkColumn),
	).Description("On production, destructive actions ask for the table's name. A control table that exists already can keep the watermarks.\n")
}
