package human

import "testing"

func TestEscapeSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for raw, want := range map[string]string{
		"Conceição 山田 👩‍💻":     "Conceição 山田 👩‍💻",
		"\x1b[2Ja\tb\r\n":      `\x1b[2Ja\tb\r\n`,
		"\u009b31m\x7f":        `\u009b31m\x7f`,
		"\x00\a\"ç\\":          `\x00\a"ç\`,
		"a\u202eb\u2028\u061c": `a\u202eb\u2028\u061c`,
		"\x9b\xff\ufffd":       "\\x9b\\xff\ufffd",
	} {
		if got := Escape(raw); got != want {
			t.Errorf("Escape(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestEscapeKeepsOnlyTheCharactersAskedFor(t *testing.T) {
	if got, want := Escape("a\r\n\tb\a", '\n', '\t'), "a\\r\n\tb\\a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEscapeDoesNotCopyCleanText(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { Escape("Conceição 山田") }); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}
