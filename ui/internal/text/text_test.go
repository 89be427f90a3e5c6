package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"tidemark/engine/human"
)

func TestAnyTextFitsItsCells(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "word", " ", "é", "e\u0301", "漢", "🐟", "👩‍👩‍👧", "🇵🇹", "\x1b[31m", "\n", "\xff", "\u009b"})
	texts := rapid.Map(rapid.SliceOf(pieces), func(p []string) string { return strings.Join(p, "") })
	for seed := range 2000 {
		raw, width := texts.Example(seed), 2+seed%30
		clean := human.Escape(raw)
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, unicode.IsControl) {
			t.Fatalf("human.Escape(%q) = %q", raw, clean)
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
