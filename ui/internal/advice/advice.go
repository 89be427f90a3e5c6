// Package advice rewords the engine's hints, which name commands and flags, to name the workbench's keys.
package advice

import (
	"regexp"
	"strings"

	"tidemark/ui/internal/keys"
)

func withKey(what string, key *keys.Key) string { return what + " (" + key.Label() + ")" }

var (
	planTab = withKey("the Plan tab", keys.Tabs[1])
	// commands is keyed by a command and its flags, without the arguments.
	commands = map[string]string{
		"run":                            "the " + keys.Load.Label() + " key",
		"plan":                           planTab,
		"plan --explain":                 keys.Explain.Label() + " in " + planTab,
		"history":                        withKey("the History tab", keys.Tabs[2]),
		"doctor":                         withKey("the Health tab", keys.Tabs[3]),
		"verify":                         withKey("verify", keys.Verify),
		"verify --repair":                withKey("a repair", keys.Repair),
		"verify --repair --delete-extra": "a repair that deletes extra rows (" + keys.Repair.Label() + ", then " + keys.DeleteExtra.Label() + ")",
		"reset":                          withKey("a reset", keys.Reset),
		"reset --full":                   withKey("a reset to the beginning", keys.Reset),
		"profile --ask-password":         keys.EditProfile.Label() + " in the Profiles pane",
	}

	massDelete = "(" + keys.MassDelete.Label() + " before the run)"
	flags      = strings.NewReplacer(
		"add --allow-mass-delete", "allow a mass delete "+massDelete,
		"needs --allow-mass-delete", "has to be allowed "+massDelete,
		"Only --delete-extra", withKey(`Only "delete extra rows"`, keys.DeleteExtra),
		"with --to or --to-run", "to a value or an earlier run",
		"Use --to or --full", "Go to a value or to the beginning",
	)

	quotedCommand = regexp.MustCompile("`tidemark ([a-z][^`]*)`")
)

// InKeys rewords a message. What the workbench has no key for stays as it is, and works in a shell.
func InKeys(message string) string {
	var b strings.Builder
	done := 0
	for _, at := range quotedCommand.FindAllStringSubmatchIndex(message, -1) {
		before := message[:at[0]]
		words, known := commands[withoutArguments(message[at[2]:at[3]])]
		// A scheduler cannot press keys.
		if !known || strings.HasSuffix(strings.ToLower(before), "schedule ") {
			continue
		}
		if before == "" || strings.HasSuffix(before, ". ") {
			words = capitalised(words)
		}
		b.WriteString(before[done:] + words)
		done = at[1]
	}
	return flags.Replace(b.String() + message[done:])
}

func withoutArguments(command string) string {
	words := strings.Fields(command)
	kept := words[0]
	for _, word := range words[1:] {
		if strings.HasPrefix(word, "--") {
			kept += " " + word
		}
	}
	return kept
}

// capitalised leaves a leading key alone, as its capital is another key.
func capitalised(words string) string {
	if strings.HasPrefix(words[1:], " in ") {
		return words
	}
	return strings.ToUpper(words[:1]) + words[1:]
}
