package state

import (
	"cmp"
	"os"
	"os/user"
	"strings"

	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/sqlgen"
)

// Entry is what a plan writes in the log when its run starts.
type Entry struct {
	plan.Summary
	Reason string
	// Column identifies the column that the watermarks belong to.
	Column string
	// Seen is the state from which the plan was made, which the run must find unchanged.
	Seen Row
	// ControlMoved logs a move in the control table first, as a run of its own.
	ControlMoved bool
}

// Values binds the entry.
func (e Entry) Values() sqlgen.Bindings {
	runID := e.Seen.NextRunID(e.ControlMoved)
	return sqlgen.Bindings{
		sqlgen.Revision: sqlgen.Number(e.Seen.Revision), sqlgen.LastRunID: sqlgen.Number(e.Seen.LastRunID),
		sqlgen.StoredWatermark: sqlgen.Optional(e.Seen.Watermark), sqlgen.ControlSeen: sqlgen.Optional(e.Seen.ControlSeen),
		sqlgen.ControlMoved: sqlgen.Switch(e.ControlMoved),

		sqlgen.RunID: sqlgen.Number(runID), sqlgen.Kind: sqlgen.Text(string(e.Kind)), sqlgen.Status: OK.Value(),
		sqlgen.Actor: sqlgen.Text(actor()), sqlgen.Reason: sqlgen.Optional(e.Reason),
		sqlgen.WatermarkColumn: sqlgen.Optional(e.Column), sqlgen.WatermarkBefore: sqlgen.Optional(e.Before),
		sqlgen.WindowFrom: sqlgen.Optional(e.From), sqlgen.WindowTo: sqlgen.Optional(e.To),
		sqlgen.Warnings: warningsValue(e.Hazards.Warnings()),
	}
}

// FailureValues binds how a run failed. The message loses the bytes that a text column refuses.
func FailureValues(outcome Outcome, message string) sqlgen.Bindings {
	return sqlgen.Bindings{
		sqlgen.Status:  outcome.Value(),
		sqlgen.Failure: sqlgen.Optional(strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", ""), "?")),
	}
}

// actor is who runs Tidemark: TIDEMARK_ACTOR, or else user@host.
func actor() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return cmp.Or(os.Getenv("TIDEMARK_ACTOR"), name+"@"+host)
}
