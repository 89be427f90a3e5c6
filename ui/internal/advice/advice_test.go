package advice

import "testing"

func TestCommandsBecomeKeys(t *testing.T) {
	for hint, want := range map[string]string{
		"Load it with `tidemark run vendas`.":                                   "Load it with the l key.",
		"`tidemark reset my table --full` loads it again.":                      "A reset to the beginning (X) loads it again.",
		"Wait; `tidemark history` shows who. `tidemark doctor` lists the rest.": "Wait; the History tab (3) shows who. The Health tab (4) lists the rest.",
		"`tidemark plan vendas --explain` asks the server.":                     "e in the Plan tab (2) asks the server.",
		"Store it with `tidemark profile edit NAME --ask-password`.":            "Store it with e in the Profiles pane.",
	} {
		if got := InKeys(hint); got != want {
			t.Errorf("%q became %q, want %q", hint, got, want)
		}
	}
}

func TestWhatNoKeyCanDoStaysACommand(t *testing.T) {
	for _, hint := range []string{
		"Schedule `tidemark run vendas` instead.",
		"Use a modification time, or schedule `tidemark verify vendas --repair`.",
		"Run `tidemark demo` to get one.",
		"Leave them out with `where`.",
	} {
		if got := InKeys(hint); got != hint {
			t.Errorf("%q became %q", hint, got)
		}
	}
}
