package engine

import (
	"context"

	"tidemark/engine/internal/inspect"
	"tidemark/engine/internal/journal"
	"tidemark/engine/internal/table"
)

// Reason says why a row is, or is not, in the target.
type Reason string

// The reasons.
const (
	ReasonInStep   Reason = "in step"
	ReasonPending  Reason = "pending"
	ReasonBehind   Reason = "behind the watermark"
	ReasonFiltered Reason = "filtered out"
	ReasonDeleted  Reason = "deleted"
	ReasonUnknown  Reason = "not found"
	// ReasonRepeated is a key that the target has more than once.
	ReasonRepeated Reason = "repeated"
	// ReasonUnloadable is a row with a value that the target's column cannot hold, or cannot update.
	ReasonUnloadable Reason = "cannot be loaded"
	// ReasonSetAside is a bad row that a run has left out, and that each load tries again.
	ReasonSetAside Reason = "set aside"
)

// Answer explains one key. Source and Target are nil where the row is absent.
type Answer struct {
	Reason         Reason
	Detail, Hint   string
	Headings       []Heading
	Source, Target []Cell
	Changed        []bool
	// HintAdvice is the Hint with its remedy as data.
	HintAdvice Advice
	// Versions are the key's newest 100 in a table with SCD2, newest first.
	Versions []Version
	// Timeline is the key's newest 100 changes in the table's journal, newest first.
	Timeline []PastChange
}

// PastChange is what a run did to a row. New is nil for a row that it removed.
type PastChange struct {
	Run Run
	Row
}

func pastChangeOf(e journal.Entry) PastChange {
	row := Row{Change: Change(e.Action), New: cellsOf(e.New), Old: cellsOf(e.Old), Changed: make([]bool, max(len(e.Old), len(e.New)))}
	for i := range min(len(e.Old), len(e.New)) {
		row.Changed[i] = row.Old[i] != row.New[i]
	}
	return PastChange{Run: runOf(e.Run), Row: row}
}

// Version is a row as it was from one moment until just before another. To is empty while it is open.
type Version struct {
	From, To string
	Current  bool
	// Cells follow the headings.
	Cells []Cell
}

// Why finds a key on both sides and says what a run would make of it. It takes one value for each
// key column, in the order of the table's Key.
func (e *Engine) Why(ctx context.Context, name string, key []string) (Answer, error) {
	a, err := withTable(ctx, e, name, func(t *table.Table) (inspect.Answer, error) { return inspect.Why(ctx, t, key) })
	return Answer{
		Reason: Reason(a.Reason), Detail: a.Detail, Hint: a.Hint.String(), HintAdvice: adviceOf(a.Hint),
		Headings: convert(a.Headings, headingOf), Source: cellsOf(a.Source), Target: cellsOf(a.Target), Changed: a.Changed,
		Versions: convert(a.Versions, func(v inspect.Version) Version { return Version{v.From, v.To, v.Current, cellsOf(v.Cells)} }),
		Timeline: convert(a.Timeline, pastChangeOf),
	}, err
}
