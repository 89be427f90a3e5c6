package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/profiles"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print the script that completes commands, tables and profiles in a shell",
		Example: `  source <(tidemark completion bash)
  tidemark completion powershell | Out-String | Invoke-Expression`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(arguments(1, 1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, out := cmd.Root(), cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return root.GenPowerShellCompletionWithDesc(out)
		},
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

func (a *app) completeTables(_ *cobra.Command, given []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if config, err := profiles.Load(a.configPath); err == nil {
		// Without a default profile the name stays empty, and every table is offered.
		profile, _ := config.Profile(a.profileName)
		for _, t := range config.Tables(profile.Name) {
			if strings.HasPrefix(t.Name, prefix) && !slices.Contains(given, t.Name) {
				names = append(names, cobra.CompletionWithDesc(t.Name, sourceOf(t.Table)+" → "+t.Target))
			}
			for _, tag := range t.Tags {
				if tag = "tag:" + tag; strings.HasPrefix(tag, prefix) && !slices.Contains(given, tag) && !slices.Contains(names, tag) {
					names = append(names, tag)
				}
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeProfiles(_ *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if config, err := profiles.LoadOrNew(a.configPath); err == nil {
		for _, p := range config.Profiles() {
			if strings.HasPrefix(p.Name, prefix) {
				names = append(names, cobra.CompletionWithDesc(p.Name, string(p.Driver)))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(given) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, given, prefix)
	}
}
