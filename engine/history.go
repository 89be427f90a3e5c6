package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes. Running and Interrupted appear only in the history.
const (
	OK          Outcome = "ok"
	Failed      Outcome = "failed"
	Busy        Outcome = "busy"
	Cancelled   Outcome = "cancelled"
	Running     Outcome = "running"
	Interrupted Outcome = "interrupted"
)

// Run is an entry of a table's history. Its counts cover what was committed.
type Run struct {
	// ID counts from 1 for each table. It is 0 if the run never started.
	ID       int64
	Kind     Kind
	Status   Outcome
	Actor    string
	Reason   string
	Started  time.Time
	Duration time.Duration
	// From and To bound what was read; Before and After are the watermark.
	From, To      Watermark
	Before, After Watermark
	// Read also counts the older versions of a key, which the other four do not.
	Read, Inserted, Updated, Deleted, Unchanged int64
	Timings                                     []Timing
	Error                                       string
	Warnings                                    []string
}

// Timing is the time that a step took, over all its ranges.
type Timing struct {
	Step    string
	Elapsed time.Duration
}

// storedTiming is a Timing in the ledger's JSON.
type storedTiming struct {
	Step   string  `json:"step"`
	Millis float64 `json:"ms"`
}

// History lists a table's runs and resets, newest first. A limit of zero means all of them.
func (e *Engine) History(ctx context.Context, table string, limit int) ([]Run, error) {
	return visit(ctx, e, table, (*session).inspectTarget, func(s *session) ([]Run, error) { return s.history(ctx, limit) })
}

func (s *session) history(ctx context.Context, limit int) ([]Run, error) {
	runs, err := s.readRuns(ctx, limit)
	if len(runs) == 0 || runs[0].Status != Running {
		return runs, err
	}
	alive, err := s.target.Locked(ctx, s.lockName())
	if alive || db.Is(err, db.Hidden) {
		return runs, nil
	}
	if err != nil {
		return nil, err
	}
	// It may have ended well between the two questions.
	id := runs[0].ID
	runs, err = s.readRuns(ctx, limit)
	if len(runs) > 0 && runs[0].ID == id && runs[0].Status == Running {
		runs[0].Status = Interrupted
	}
	return runs, err
}

func (s *session) readRuns(ctx context.Context, limit int) (runs []Run, err error) {
	if !s.ledger.Exists() {
		return nil, nil
	}
	err = s.target.each(ctx, s.owner(), s.ledger.ReadRuns(limit), func(row db.Row) error {
		run := runOf(row)
		run.noteSuperseded()
		runs = append(runs, run)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return runs, nil
}

func runOf(row db.Row) Run {
	started, _ := mark.ParseMoment(row.Text(sqlgen.RunStarted))
	run := Run{
		ID: row.Int(sqlgen.RunNumber), Kind: Kind(row.Text(sqlgen.RunKind)), Status: Outcome(row.Text(sqlgen.RunStatus)),
		Actor: row.Text(sqlgen.RunActor), Reason: row.Text(sqlgen.RunReason), Error: row.Text(sqlgen.RunError),
		Started: started.Time, Duration: time.Duration(row.Int(sqlgen.RunMillis)) * time.Millisecond,
		From: Watermark(row.Text(sqlgen.RunFrom)), To: Watermark(row.Text(sqlgen.RunTo)),
		Before: Watermark(row.Text(sqlgen.RunBefore)), After: Watermark(row.Text(sqlgen.RunAfter)),
		Read: row.Int(sqlgen.RunRead), Inserted: row.Int(sqlgen.RunInserted), Updated: row.Int(sqlgen.RunUpdated),
		Deleted: row.Int(sqlgen.RunDeleted), Unchanged: row.Int(sqlgen.RunUnchanged),
	}
	if warnings := row.Text(sqlgen.RunWarnings); warnings != "" {
		run.Warnings = strings.Split(warnings, "\n")
	}
	var timings []storedTiming
	_ = json.Unmarshal([]byte(row.Text(sqlgen.RunTimings)), &timings) // A script or a procedure logs none.
	for _, t := range timings {
		run.Timings = append(run.Timings, Timing{Step: t.Step, Elapsed: time.Duration(t.Millis * float64(time.Millisecond))})
	}
	return run
}

func (r *Run) add(other Run) {
	r.Read += other.Read
	r.Inserted += other.Inserted
	r.Updated += other.Updated
	r.Deleted += other.Deleted
	r.Unchanged += other.Unchanged
}

func (r *Run) noteSuperseded() {
	if older := r.Read - r.Inserted - r.Updated - r.Deleted - r.Unchanged; older > 0 {
		r.Warnings = append(r.Warnings, supersededWarning(older))
	}
}

func supersededWarning(older int64) string {
	return fmt.Sprintf("The key is not unique: %s a duplicate key, and the newest row of each key wins.", counted(older, "older row has", "older rows have"))
}
