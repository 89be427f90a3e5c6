package pipeline

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGolden(t *testing.T) {
	for _, test := range []struct {
		file, platform string
		write          func(Spec) ([]byte, error)
	}{
		{"adf.json", "sqlserver", ADF},
		{"fabric_connection.json", "synapse", Fabric},
		{"fabric_warehouse.json", "fabric", Fabric},
	} {
		got, err := test.write(Spec{
			Name: "vendas", Loads: []Load{{Table: "vendas", Procedure: "[dbo].[tidemark_vendas]"}}, Platform: test.platform,
			Description: `It does not wait for open transactions; "lookback" covers those < 5m.`,
		})
		path := filepath.Join("testdata", test.file)
		if *update && err == nil {
			err = os.WriteFile(path, got, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs (%v); got:\n%s", path, err, got)
		}
	}
}

func TestNamesKeepToTheServicesRules(t *testing.T) {
	if got := pipelineName("dw.promoções/2026 <a>"); got != "tidemark_dw_promoções_2026__a_" {
		t.Errorf("got %q", got)
	}
	if got := []rune(pipelineName(strings.Repeat("ç", 200))); len(got) != maxNameLength {
		t.Errorf("got %d characters", len(got))
	}
}

func TestRefusals(t *testing.T) {
	for why, spec := range map[string]Spec{
		`not on "postgres"`: {Loads: []Load{{Table: "vendas", Procedure: "[dbo].[p]"}}, Platform: "postgres"},
		"no procedure":      {Name: "vendas", Platform: "fabric"},
	} {
		if _, err := ADF(spec); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}
