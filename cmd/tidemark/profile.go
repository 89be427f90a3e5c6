package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/profiles"
)

type profileReport struct {
	Name       string        `json:"name"`
	Driver     engine.Driver `json:"driver"`
	Location   string        `json:"location"`
	Production bool          `json:"production"`
	ReadOnly   bool          `json:"read_only"`
	Default    bool          `json:"default"`
	File       string        `json:"file"`
	Servers    []server      `json:"servers,omitempty"`
}

type server struct {
	Source   string        `json:"source,omitempty"`
	Driver   engine.Driver `json:"driver"`
	Version  string        `json:"version"`
	Warnings []string      `json:"warnings"`
}

func newProfileReport(s profiles.Summary) profileReport {
	return profileReport{Name: s.Name, Driver: s.Driver, Location: s.Location, Production: s.Production, ReadOnly: s.ReadOnly, Default: s.Default, File: s.File}
}

// reportProfile makes the profile with this name the report's only one.
func (a *app) reportProfile(config *profiles.Config, name string) *profileReport {
	all := config.Profiles()
	i := slices.IndexFunc(all, func(s profiles.Summary) bool { return s.Name == name })
	a.report.Profiles = []profileReport{newProfileReport(all[i])}
	return &a.report.Profiles[0]
}

func (a *app) profileCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "profile",
		Short:   "Add, edit, list, test and remove profiles",
		Example: "  tidemark profile add dev --driver sqlite --path dev.db",
	}, a.profileAddCommand(), a.profileEditCommand(), a.profileListCommand(), a.profileTestCommand(), a.profileRemoveCommand())
}

// onConfig is for commands that work before there is a project, as the user's own profiles may exist.
func (a *app) onConfig(do func(ctx context.Context, config *profiles.Config, args []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		config, err := profiles.LoadOrNew(a.configPath)
		if err != nil {
			return err
		}
		return do(ctx, config, args)
	})
}

func (a *app) profileListCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Short:             "List the profiles, without connecting",
		Example:           "  tidemark profile list",
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.onConfig(func(_ context.Context, config *profiles.Config, _ []string) error {
			a.report.Profiles = mapped(config.Profiles(), newProfileReport)
			if len(a.report.Profiles) == 0 {
				_, err := profiles.Load(a.configPath)
				if err == nil {
					a.say("There is no profile. Add one with `tidemark profile add`.")
				}
				return err
			}
			display.Table(a.out(), display.Left("PROFILE", "DRIVER", "LOCATION", ""), mapped(config.Profiles(), profileRow))
			if _, err := config.Profile(""); err != nil {
				a.note("No profile is the default: " + err.Error() + ".")
			}
			return nil
		}),
	}
}

func profileRow(s profiles.Summary) []string {
	var marks []string
	if s.Default {
		marks = append(marks, "default")
	}
	if s.Production {
		marks = append(marks, "PROD")
	}
	if s.ReadOnly {
		marks = append(marks, "READ-ONLY")
	}
	return []string{s.Name, string(s.Driver), s.Location, strings.Join(marks, ", ")}
}

func (a *app) profileTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "test [NAME]",
		Short:             "Connect to a profile's database and to each of its sources",
		Example:           "  tidemark profile test prod",
		Args:              arguments(0, 1),
		ValidArgsFunction: firstOnly(a.completeProfiles),
		RunE: a.onConfig(func(ctx context.Context, config *profiles.Config, args []string) error {
			profile, err := resolve(ctx, config, cmp.Or(append(args, a.profileName)...))
			if err != nil {
				return err
			}
			result := a.reportProfile(config, profile.Name)
			e, err := a.open(profile)
			if err != nil {
				return err
			}
			defer e.Close()
			servers, err := e.Ping(ctx)
			for _, s := range servers {
				result.Servers = append(result.Servers, server{s.Source, s.Driver, s.Version, list(s.Warnings)})
				a.printServer(profile.Name, s)
			}
			return err
		}),
	}
}

func (a *app) printServer(name string, s engine.Server) {
	if s.Source != "" {
		name += ", source " + s.Source
	}
	version := s.Version
	if !strings.Contains(version, s.Driver.Title()) {
		version = s.Driver.Title() + " " + version
	}
	a.say("%s: ok, %s", name, version)
	if !a.json {
		for _, line := range new(newEntry(name, s.Warnings)).messages() {
			fmt.Fprintln(a.stderr, line)
		}
	}
}

func (a *app) profileRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a profile, and its password from the keyring",
		Long:              "Remove a profile, and its password from the keyring. Its database is not touched.",
		Example:           "  tidemark profile remove old",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeProfiles),
		RunE: a.onConfig(func(_ context.Context, config *profiles.Config, args []string) error {
			profile, err := config.Profile(args[0])
			if err != nil {
				return err
			}
			removed := a.reportProfile(config, profile.Name)
			if err := config.RemoveProfile(profile.Name); err != nil {
				return err
			}
			a.say("Removed profile %s from %s.", removed.Name, nearby(removed.File))
			return nil
		}),
	}
}
