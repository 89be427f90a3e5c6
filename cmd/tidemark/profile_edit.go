package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tidemark/engine"
	"tidemark/profiles"
)

const passwordHelp = `

The file only ever holds a reference to a password. Pass one, as in --password '${DW_PASSWORD}', or use
--ask-password to put the password in the system keyring. One inside --url is moved there too.`

// profileForm is what the flags of profile add and profile edit say.
type profileForm struct {
	flags        *pflag.FlagSet
	askPassword  bool
	source       string
	removeSource string
}

// setting is a flag for one key of a profile.
type setting struct {
	flag, usage string
	text        *string
	toggle      *bool
}

func connectionSettings(c *profiles.Connection) []setting {
	return []setting{
		{flag: "driver", text: (*string)(&c.Driver), usage: "the `DRIVER`: sqlserver, synapse, fabric, postgres or sqlite"},
		{flag: "path", text: &c.Path, usage: "the `FILE` of a SQLite database"},
		{flag: "url", text: &c.URL, usage: "a connection `STRING` in any form that the driver takes"},
		{flag: "host", text: &c.Host, usage: "the server's `NAME`"},
		{flag: "port", text: &c.Port, usage: "the server's `PORT`"},
		{flag: "instance", text: &c.Instance, usage: "the `NAME` of a SQL Server instance"},
		{flag: "database", text: &c.Database, usage: "the database's `NAME`"},
		{flag: "user", text: &c.User, usage: "the `LOGIN`"},
		{flag: "password", text: &c.Password, usage: "a `REFERENCE` to the password, such as '${DW_PASSWORD}'"},
		{flag: "auth", text: &c.Auth, usage: "the sign-in `MODE` of a T-SQL server, such as windows or entra-cli"},
		{flag: "encrypt", text: &c.Encrypt, usage: "the encryption `MODE`: true, strict, false or disable, or an sslmode"},
		{flag: "trust-server-certificate", text: &c.TrustServerCertificate, usage: "accept any certificate from a T-SQL server"},
		{flag: "certificate", text: &c.Certificate, usage: "a PEM `FILE` with the authority that signed the server's certificate"},
	}
}

func profileSettings(p *profiles.Profile, control *engine.Control) []setting {
	return []setting{
		{flag: "production", toggle: &p.Production, usage: "ask for the table's name before a reset or a repair"},
		{flag: "read-only", toggle: &p.ReadOnly, usage: "refuse every write"},
		{flag: "default", toggle: &p.Default, usage: "use this profile when --profile is not given"},
		{flag: "state-schema", text: &p.StateSchema, usage: "the `SCHEMA` of Tidemark's own tables"},
		{flag: "lock-timeout", text: &p.LockTimeout, usage: "wait at most `DURATION` for a database lock"},
		{flag: "no-bulk-copy", toggle: &p.NoBulkCopy, usage: "send rows to a T-SQL target as INSERT statements"},
		{flag: "control-table", text: &control.Table, usage: "keep watermarks in this existing control `TABLE`"},
		{flag: "control-name-column", text: &control.NameColumn, usage: "the control table's `COLUMN` of names"},
		{flag: "control-watermark-column", text: &control.WatermarkColumn, usage: "the control table's `COLUMN` of watermarks"},
	}
}

func (f *profileForm) declare(cmd *cobra.Command) {
	f.flags = cmd.Flags()
	f.flags.SortFlags = false
	for _, s := range slices.Concat(connectionSettings(new(profiles.Connection)), profileSettings(new(profiles.Profile), new(engine.Control))) {
		if s.toggle != nil || s.flag == "trust-server-certificate" {
			f.flags.Bool(s.flag, false, s.usage)
		} else {
			f.flags.String(s.flag, "", s.usage)
		}
	}
	f.flags.BoolVar(&f.askPassword, "ask-password", false, "read the password from the terminal or standard input")
	cmd.MarkFlagsMutuallyExclusive("password", "ask-password")
	completeFlag(cmd, "driver", cobra.FixedCompletions(asStrings(engine.Drivers()), cobra.ShellCompDirectiveNoFileComp))
}

// copyGiven leaves a setting alone unless its flag was given.
func (f *profileForm) copyGiven(settings []setting, configDir string) {
	for _, s := range settings {
		switch value := f.flags.Lookup(s.flag).Value.String(); {
		case !f.flags.Changed(s.flag):
		case s.toggle != nil:
			*s.toggle = value == "true"
		case s.flag == "path" || s.flag == "certificate":
			*s.text = relativeTo(configDir, value)
		default:
			*s.text = value
		}
	}
}

// relativeTo rewrites a path typed in the current folder for a file in dir.
func relativeTo(dir, path string) string {
	if path == "" || filepath.IsAbs(path) || strings.ContainsAny(path[:1], `$~\`) || strings.Contains(path, ":") {
		return path
	}
	if absolute, err := filepath.Abs(path); err == nil {
		if relative, err := filepath.Rel(dir, absolute); err == nil {
			return filepath.ToSlash(relative)
		}
		return absolute
	}
	return path
}

// nearby shortens a path in or below the current folder.
func nearby(path string) string {
	dir, _ := os.Getwd()
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func (a *app) fill(ctx context.Context, f *profileForm, p *profiles.Profile, file string) (err error) {
	connection := &p.Connection
	if f.source != "" {
		if sourceIndex(p, f.source) < 0 {
			p.Sources = append(p.Sources, profiles.Source{Name: f.source})
		}
		connection = &p.Sources[sourceIndex(p, f.source)].Connection
	}
	f.copyGiven(connectionSettings(connection), filepath.Dir(file))
	if connection.Driver == "" {
		connection.Driver = evidentDriver(*connection)
	}

	if p.Control == nil {
		p.Control = new(engine.Control)
	}
	f.copyGiven(profileSettings(p, p.Control), "")
	if *p.Control == (engine.Control{}) || f.flags.Changed("control-table") && p.Control.Table == "" {
		p.Control = nil
	}
	if f.askPassword {
		connection.Password, err = a.askPassword(ctx)
	}
	return err
}

func sourceIndex(p *profiles.Profile, name string) int {
	return slices.IndexFunc(p.Sources, func(s profiles.Source) bool { return strings.EqualFold(s.Name, name) })
}

// evidentDriver is empty unless a path or a URL's scheme names the database.
func evidentDriver(c profiles.Connection) engine.Driver {
	if c.Path != "" {
		return engine.SQLite
	}
	scheme, _, _ := strings.Cut(c.URL, "://")
	driver, _ := profiles.ParseDriver(scheme)
	return driver
}

func (a *app) profileAddCommand() *cobra.Command {
	var form profileForm
	var like string
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a profile, creating tidemark.yaml if there is none",
		Long:  "Add a profile, creating tidemark.yaml if there is none." + passwordHelp,
		Example: `  tidemark profile add dev --driver sqlite --path dev.db
  tidemark profile add prod --driver sqlserver --host dw.example.com --database dw --user etl --ask-password --production
  tidemark profile add test --like prod --database dw_test --production=false`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.onConfig(func(ctx context.Context, config *profiles.Config, args []string) (err error) {
			var p profiles.Profile
			if like != "" {
				if p, err = config.Profile(like); err != nil {
					return err
				}
			}
			p.Name, p.Default = args[0], false
			if err := a.fill(ctx, &form, &p, config.Path()); err != nil {
				return err
			}
			notes, err := config.AddProfileLike(p, like)
			if err != nil {
				return err
			}
			a.say("Added profile %s to %s.", p.Name, nearby(a.reportProfile(config, p.Name).File))
			a.note(notes...)
			return nil
		}),
	}
	form.declare(cmd)
	cmd.Flags().StringVar(&like, "like", "", "start from a copy of the profile with this `NAME`, sources included")
	completeFlag(cmd, "like", a.completeProfiles)
	return cmd
}

func (a *app) profileEditCommand() *cobra.Command {
	var form profileForm
	cmd := &cobra.Command{
		Use:   "edit NAME",
		Short: "Change a profile or one of its sources",
		Long:  "Change the settings given, and keep the rest. An empty value, as in --port \"\", removes a setting." + passwordHelp,
		Example: `  tidemark profile edit prod --read-only=false --ask-password
  tidemark profile edit prod --source erp --driver postgres --url '${ERP_URL}'`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeProfiles),
		RunE: a.onConfig(func(ctx context.Context, config *profiles.Config, args []string) error {
			p, err := config.Profile(args[0])
			if err != nil {
				return err
			}
			file := a.reportProfile(config, p.Name).File
			if err := form.dropSource(&p); err != nil {
				return err
			}
			if err := a.fill(ctx, &form, &p, file); err != nil {
				return err
			}
			notes, err := config.EditProfile(p)
			if err != nil {
				return err
			}
			a.say("Saved profile %s in %s.", p.Name, nearby(a.reportProfile(config, p.Name).File))
			a.note(notes...)
			return nil
		}),
	}
	form.declare(cmd)
	cmd.Flags().StringVar(&form.source, "source", "", "apply the connection flags to the source with this `NAME`, adding it if it is new")
	cmd.Flags().StringVar(&form.removeSource, "remove-source", "", "remove the source with this `NAME`")
	return cmd
}

func (f *profileForm) dropSource(p *profiles.Profile) error {
	if f.removeSource == "" {
		// An empty --source would point the connection flags at the profile itself.
		return refuseEmpty(f.flags, "source")
	}
	i := sourceIndex(p, f.removeSource)
	if i < 0 {
		return misuse(fmt.Sprintf("profile %q has no source %q", p.Name, f.removeSource), "See `tidemark profile test "+p.Name+"` for its sources.")
	}
	p.Sources = slices.Delete(p.Sources, i, i+1)
	return nil
}
