package engine_test

import (
	"slices"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/proof"
)

func TestARemedyReachesAFrontEndAsDataAndAsACommand(t *testing.T) {
	proof.On(t, onSQLite, func(t *testing.T, r *proof.Rig) {
		e, _ := openSet(r, 1)
		_, err := e.Load(t.Context(), "t0", engine.LoadOptions{}, nil)
		r.Check(err)
		r.Target.Exec("DELETE FROM {dst0}")

		_, err = e.Load(t.Context(), "t0", engine.LoadOptions{}, nil)
		const after = " loads it again. Any other reset accepts that the older rows are gone."
		want := engine.Advice{Remedy: engine.RemedyResetFull, Table: "t0", After: after}
		if failure := asError(err); failure == nil || failure.HintAdvice != want || failure.Hint != "`tidemark reset t0 --full`"+after {
			t.Errorf("the error is %#v", err)
		}
		findings, err := e.Doctor(t.Context(), "t0")
		r.Check(err)
		if !slices.ContainsFunc(findings, func(f engine.Finding) bool { return f.HintAdvice == want && f.Hint == want.String() }) {
			t.Errorf("the findings are %+v", findings)
		}
		status, err := e.Status(t.Context(), "t0", engine.StatusOptions{})
		r.Check(err)
		if advice := status.WarningAdvice; len(advice) != 1 || advice[0].Remedy != want.Remedy || advice[0].String() != status.Warnings[0] {
			t.Errorf("the status has %+v and %q", advice, status.Warnings)
		}
	})
}
