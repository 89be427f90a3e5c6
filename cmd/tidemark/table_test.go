package main

import "testing"

func TestLastPart(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "dw.": "", "sales": "sales", "erp.dbo.sales": "sales", " dbo . sales ": "sales", "`sales`": "sales",
		`"Área Comercial"."Vendas 2.0"`: "Vendas 2.0", "[v1.0].[Sales 2.0]": "Sales 2.0", `"v1.0".sales`: "sales",
	} {
		if got := lastPart(name); got != want {
			t.Errorf("lastPart(%q) = %q, want %q", name, got, want)
		}
	}
}
