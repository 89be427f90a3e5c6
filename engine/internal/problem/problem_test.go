package problem

import (
	"strings"
	"testing"

	"tidemark/engine/internal/db"
)

func TestARemedyStaysDataInsideItsSentence(t *testing.T) {
	hint := Say("%s loads %d rows again.", ResetFull.For("my sales"), 3)
	got := Say("A run would stop: %s. %s", "it is empty", hint)
	want := Advice{Before: "A run would stop: it is empty. ", Remedy: ResetFull, Table: "my sales", After: " loads 3 rows again."}
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
	if text := "A run would stop: it is empty. `tidemark reset my sales --full` loads 3 rows again."; got.String() != text {
		t.Errorf("got %q, want %q", got, text)
	}
}

func TestOfTwoRemediesTheFirstBecomesText(t *testing.T) {
	got := Say("Add %s; %s shows the rest.", AllowMassDelete, History)
	if want := (Advice{Before: "Add --allow-mass-delete; ", Remedy: History, After: " shows the rest."}); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestADescriptionHoldsNoSecret(t *testing.T) {
	const password = "p@ss word"
	got := Describe(db.Errorf(db.Failure, "no login with %s", password).WithHint("Check p%%40ss+word."), password, "no")
	if text := got.Message + " " + got.Hint.String(); text != "no login with *** Check ***." || strings.Contains(text, "ss") {
		t.Errorf("got %q", text)
	}
}
