package human

import "testing"

func TestCutQuotedEndsAtTheFirstQuoteThatIsNotDoubled(t *testing.T) {
	for _, test := range []struct {
		text, value, rest string
		closed            bool
	}{
		{`"a;b=""c" ;x="y"`, `a;b="c`, ` ;x="y"`, true},
		{`'a"b'`, `a"b`, "", true},
		{"{a{{b}}};c", "a{{b}", ";c", true},
		{"[a]]b].c", "a]b", ".c", true},
		{`""`, "", "", true},
		{`"a""`, "", "", false},
		{"{a{", "", "", false},
		{"", "", "", false},
	} {
		if value, rest, closed := CutQuoted(test.text); value != test.value || rest != test.rest || closed != test.closed {
			t.Errorf("CutQuoted(%q) = %q, %q, %v; want %+v", test.text, value, rest, closed, test)
		}
	}
}
