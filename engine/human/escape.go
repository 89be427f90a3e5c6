package human

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape spells out whatever a terminal would obey rather than show, so that data cannot move the
// cursor or forge a log line: control characters, bidirectional overrides and bytes that are not
// UTF-8. It leaves the characters in keep as they are.
func Escape(text string, keep ...rune) string {
	// The workbench passes every cell of every frame through here, and nearly all are clean.
	if utf8.ValidString(text) && !strings.ContainsFunc(text, obeyed) {
		return text
	}
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if invalid := r == utf8.RuneError && size == 1; invalid || obeyed(r) && !slices.Contains(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

func obeyed(r rune) bool {
	// Most text lies below this, and so needs no search of Unicode's tables.
	const firstBidiControl = 0x61c
	if r < firstBidiControl {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
