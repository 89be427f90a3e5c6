package plan

import (
	"strings"
	"testing"

	"tidemark/engine/internal/driver/postgres"
	"tidemark/engine/internal/sqlgen"
)

func TestAPlanWithAnUnboundParameterCannotBeMade(t *testing.T) {
	program := Program{Part: Once(Do("Advance", "UPDATE state SET watermark = "+sqlgen.WatermarkAfter.SQL()))}
	if _, err := New(Summary{}, postgres.Dialect(), program, Values{}); err == nil || !strings.Contains(err.Error(), "watermark_after") {
		t.Errorf("got the error %v, want one that names the parameter", err)
	}
	p, err := New(Summary{}, postgres.Dialect(), program, Values{Run: sqlgen.Bindings{sqlgen.WatermarkAfter: sqlgen.Null}})
	if want := "UPDATE state SET watermark = NULL;"; err != nil || p.Steps[0].SQL != want {
		t.Errorf("got %v and the error %v, want %q", p.Steps, err, want)
	}
}
