package keys

import (
	"strings"
	"testing"

	"tidemark/engine"
)

func TestNoRemedyIsWordedAsACommandOrAFlag(t *testing.T) {
	for _, remedy := range engine.Remedies() {
		if got := Say(engine.Advice{Remedy: remedy}); got == "" || strings.Contains(got, "tidemark") || strings.Contains(got, "--") {
			t.Errorf("%s is worded as %q", remedy, got)
		}
	}
}

func TestARemedyTakesItsPlaceInTheSentence(t *testing.T) {
	for want, advice := range map[string]engine.Advice{
		"Load it with the l key.":                      {Before: "Load it with ", Remedy: engine.RemedyRun, Table: "vendas", After: "."},
		"A reset to the beginning (X) loads it again.": {Remedy: engine.RemedyResetFull, After: " loads it again."},
		"Wait. The History tab (3) shows who.":         {Before: "Wait. ", Remedy: engine.RemedyHistory, After: " shows who."},
		"Schedule `tidemark run vendas` instead.":      {Before: "Schedule `tidemark run vendas` instead."},
	} {
		if got := Say(advice); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
