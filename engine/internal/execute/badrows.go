package execute

import (
	"fmt"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/reject"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
)

// rehearsalVerdict fails if a run with these bad rows would.
func rehearsalVerdict(table config.Table, bad state.BadRows) error {
	switch {
	case table.Rejects() && bad.Count > int64(table.RejectLimit()):
		return problem.Failure("a run would fail: %s; %s", reject.TooMany(table.RejectLimit()), describeBadRows(bad)).Advise("%s", problem.FaultHint(sqlgen.TooManyRejects))
	case !table.Rejects() && bad.Count > 0:
		return problem.Failure("a run would fail: %s", describeBadRows(bad)).Advise("Correct them in the source, or load the others with `on_bad_row: reject`.")
	default:
		return nil
	}
}

// describeBadRows gives their number, and the first keys.
func describeBadRows(bad state.BadRows) string {
	keys := db.FirstFew(sqlgen.Each(bad.Rows, state.BadRow.String))
	if unnamed := bad.Count - int64(min(db.NamedFew, len(bad.Rows))); unnamed > 0 {
		keys += fmt.Sprintf("; and %d more", unnamed)
	}
	return fmt.Sprintf("%s%s (%s)", sqlgen.If(bad.More, "at least "), problem.Count(bad.Count, "row is bad", "rows are bad"), keys)
}
