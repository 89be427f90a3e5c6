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
		return withBadRows(problem.Failure("a run would fail: %s", reject.TooMany(table.RejectLimit())).Advise("%s", problem.FaultHint(sqlgen.TooManyRejects)), bad)
	case !table.Rejects() && bad.Count > 0:
		return withBadRows(problem.Failure("a run would fail").Advise("Correct them in the source, or load the others with `on_bad_row: reject`."), bad)
	default:
		return nil
	}
}

// withBadRows adds their number, and the first keys, to an error.
func withBadRows(err *problem.Error, bad state.BadRows) *problem.Error {
	keys := db.FirstFew(sqlgen.Each(bad.Rows, state.BadRow.String))
	if named := int64(db.NamedFew); bad.Count > named {
		keys += fmt.Sprintf("; and %d more", bad.Count-min(named, int64(len(bad.Rows))))
	}
	err.Message += fmt.Sprintf("; %s%s (%s)", sqlgen.If(bad.More, "at least "), problem.Count(bad.Count, "row is bad", "rows are bad"), keys)
	return err
}
