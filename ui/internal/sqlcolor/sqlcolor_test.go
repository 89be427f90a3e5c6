package sqlcolor

import (
	"slices"
	"testing"

	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
)

func TestOnlyBareKeywordsAreKeywords(t *testing.T) {
	var found []string
	for _, line := range Highlight("merge [from] \"set\" N'it''s on' -- select\n/* a\nwhere */ Using t_on") {
		for _, span := range line {
			if span.Style == &theme.Keyword {
				found = append(found, span.Text)
			}
		}
	}
	if !slices.Equal(found, []string{"merge", "Using"}) {
		t.Errorf("keywords: %q", found)
	}
}

func TestLongLinesContinueBetweenWords(t *testing.T) {
	doc := widget.Doc{Width: 22}
	doc.Code(Highlight("-- covers late commits alone\n\t'\x1b[2J'"))
	if want := []string{"  -- covers late", "      commits alone", `      '\x1b[2J'`}; !slices.Equal(doc.Lines, want) {
		t.Errorf("got %q, want %q", doc.Lines, want)
	}
}
