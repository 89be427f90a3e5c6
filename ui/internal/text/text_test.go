package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCleanSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for raw, want := range map[string]string{
		"Conceição 山田 🐟":  "Conceição 山田 🐟",
		"\x1b[2Ja\tb\r\n": `\x1b[2Ja\tb\r\n`,
		"\u009b31m\x7f":   `\u009b31m\x7f`,
		"a\u202eb\u2028":  `a\u202eb\u2028`,
		"\x9b\xff\ufffd":  "\\x9b\\xff\ufffd",
	} {
		if got := Clean(raw); got != want {
			t.Errorf("Clean(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestAnyTextFitsItsCells(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "word", " ", "é", "e\u0301", "漢", "🐟", "👩‍👩‍👧", "🇵🇹", "\x1b[31m", "\n", "\xff", "\u009b"})
	texts := rapid.Map(rapid.SliceOf(pieces), func(p []string) string { return strings.Join(p, "") })
	for seed := range 2000 {
		raw, width := texts.Example(seed), 2+seed%30
		clean := Clean(raw)
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, unicode.IsControl) {
			t.Fatalf("Clean(%q) = %q", raw, clean)
		}
		if Width(Fit(clean, width)) != width || Width(FitRight(clean, width)) != width || Width(Head(raw, width)) > width {
			t.Fatalf("%q does not fit %d cells", clean, width)
		}
		if got := strings.Join(Break(clean, width), ""); got != clean {
			t.Fatalf("Break(%q, %d) leaves %q", clean, width, got)
		}
		wrapped := Wrap(clean, width)
		for _, line := range wrapped {
			if Width(line) > width {
				t.Fatalf("Wrap(%q, %d) has the line %q", clean, width, line)
			}
		}
		if got := strings.Join(wrapped, ""); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(clean, " ", "") {
			t.Fatalf("Wrap(%q, %d) leaves %q", clean, width, got)
		}
	}
}

func TestSparkTellsNoneFromFew(t *testing.T) {
	if got := Spark([]int64{0, 1, 500, 1000}); got != "·▁▄█" {
		t.Errorf("got %s", got)
	}
}
