package main

import (
	"context"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/ui"
)

// version is set by the release build.
var version string

func init() {
	cobra.EnableCommandSorting = false
	// A double click in Windows opens the workbench, so there is nothing to warn about.
	cobra.MousetrapHelpText = ""
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tidemark",
		Short: "Open the workbench",
		Long: `Tidemark loads tables incrementally, and shows the rows and the SQL before anything runs.
Without a command, it opens the workbench.`,
		Example: `  tidemark demo
  tidemark --profile prod
  tidemark run --all`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          noSubcommand,
		RunE:          a.action(func(ctx context.Context, _ []string) error { return a.workbench(ctx, a.configPath) }),
	}
	root.SetVersionTemplate("tidemark {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "configuration `FILE` (default: $TIDEMARK_CONFIG, or the nearest tidemark.yaml)")
	flags.StringVar(&a.profileName, "profile", "", "`NAME` of the profile to work on (default: default_profile)")
	flags.BoolVar(&a.json, "json", false, "print exactly one JSON object")
	flags.BoolVarP(&a.yes, "yes", "y", false, "answer yes to every question, on production too")
	flags.BoolVar(&a.trace, "trace", false, "log every statement sent, catalog queries included, on standard error")
	completeFlag(root, "profile", a.completeProfiles)

	root.AddCommand(
		a.demoCommand(), a.statusCommand(), a.previewCommand(), a.planCommand(), a.runCommand(), a.resetCommand(),
		a.pauseCommand(), a.resumeCommand(), a.verifyCommand(), a.doctorCommand(), a.whyCommand(), a.historyCommand(),
		a.changesCommand(), a.undoCommand(), a.rejectsCommand(), a.exportCommand(), a.grantsCommand(),
		a.profileCommand(), a.tableCommand(), completionCommand(),
	)
	root.SetHelpCommand(helpCommand())
	return root
}

func (a *app) workbench(ctx context.Context, configPath string) error {
	if !a.hasScreen() {
		return misuse("the workbench needs a terminal, and has no JSON form",
			"Run `tidemark status` to see the tables, `tidemark run --all` to load them, or `tidemark --help`.")
	}
	if err := ui.Run(ctx, ui.Options{ConfigPath: configPath, Profile: a.profileName}); err != nil && ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "development"
}

// helpCommand stands in for cobra's, which reports success for a command that does not exist.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Describe a command",
		Example: "  tidemark help table add",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if parent, _, err := cmd.Root().Find(args); err == nil {
				names = subcommandNames(parent)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			if err := noSubcommand(topic, rest); err != nil {
				return err
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
