package human

import (
	"fmt"
	"strings"
	"testing"
)

func TestSuggestOffersTheNearestNameOrTheChoices(t *testing.T) {
	few := []string{"vendas", "clientes", "id"}
	var many []string
	for n := range 30 {
		many = append(many, fmt.Sprint("table_", n))
	}
	for _, test := range []struct {
		typed           string
		choices         []string
		otherwise, want string
	}{
		{"vnedas", few, "", `Did you mean "vendas"?`},
		{"CLIENTE", few, "Register it.", `Did you mean "clientes"?`},
		{"xy", few, "Register it.", "Use one of: vendas, clientes, id."},
		{"stock", nil, "", "There are none yet."},
		{"stock", nil, "Register it.", "Register it."},
		{"stock", many, "Register it.", "Register it."},
		{"stock", many, "", "Use one of: " + strings.Join(many[:24], ", ") + ", and 6 more."},
	} {
		if got := Suggest(test.typed, test.choices, test.otherwise); got != test.want {
			t.Errorf("%q among %d names: got %q, want %q", test.typed, len(test.choices), got, test.want)
		}
	}
}
