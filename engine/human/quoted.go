package human

import "strings"

// CutQuoted reads the quoted value at the start of text, and returns it with what follows its
// closing quote. The first byte of text is the opening quote: a brace or a bracket is closed by
// its pair, and anything else by itself. Inside the value, a doubled closing quote stands for one.
func CutQuoted(text string) (value, rest string, closed bool) {
	if text == "" {
		return "", "", false
	}
	closing := text[:1]
	switch closing {
	case "{":
		closing = "}"
	case "[":
		closing = "]"
	}
	var inside strings.Builder
	for rest = text[1:]; ; inside.WriteString(closing) {
		piece, after, found := strings.Cut(rest, closing)
		if !found {
			return "", "", false
		}
		inside.WriteString(piece)
		if rest, found = strings.CutPrefix(after, closing); !found {
			return inside.String(), rest, true
		}
	}
}
