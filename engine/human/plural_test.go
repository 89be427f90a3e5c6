package human

import "testing"

func TestPluralGroupsDigitsAndAgreesWithItsCount(t *testing.T) {
	for count, want := range map[int64]string{0: "0 pending rows", 1: "1 pending row", 1200: "1,200 pending rows"} {
		if got := Plural(count, "pending row"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
