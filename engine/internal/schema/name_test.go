package schema

import (
	"strings"
	"testing"
)

var names = map[string]Name{
	"sales":               {Table: "sales"},
	" dw . Sales ":        {Schema: "dw", Table: "Sales"},
	"erp.dbo.order lines": {"erp", "dbo", "order lines"},
	"erp..sales":          {Database: "erp", Table: "sales"},
	"[a.b].[c]]d]":        {Schema: "a.b", Table: "c]d"},
	`"a""b"." c "`:        {Schema: `a"b`, Table: " c "},
	"`ação`.[x\"y]":       {Schema: "ação", Table: `x"y`},
}

func TestParseName(t *testing.T) {
	for text, want := range names {
		if got, err := ParseName(text); err != nil || got != want {
			t.Errorf("ParseName(%q) = %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func TestParseNameSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"": "not the name", "dw.": "not the name", "[]": "not the name", "a\x00b": "not the name",
		"a.b.c.d": "three parts", "[dw.sales": "lacks a closing quote", `"a""`: "lacks a closing quote", "[dw]sales": "after its closing quote",
	} {
		if got, err := ParseName(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseName(%q) = %#v, %v; want an error with %q", text, got, err, want)
		}
	}
}

// The state is kept under a name's String, so two tables must never share one.
func FuzzParseName(f *testing.F) {
	for text := range names {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, err := ParseName(text)
		if err != nil {
			return
		}
		if again, err := ParseName(name.String()); err != nil || again != name {
			t.Errorf("%q reads as %#v, is written %q, and reads back as %#v, %v", text, name, name.String(), again, err)
		}
	})
}

func TestFindPrefersTheExactSpelling(t *testing.T) {
	columns := []string{"Total", "total", "Customer", "[id]", "id"}
	for wanted, want := range map[string]int{"total": 1, `"Total"`: 0, "CUSTOMER": 2, "[customer]": 2, "[id]": 3, "TOTAL": -1, "other": -1} {
		if got := Find(columns, wanted, func(name string) string { return name }); got != want {
			t.Errorf("Find(%q) = %d, want %d", wanted, got, want)
		}
	}
}
