package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"tidemark/engine/internal/sqlgen"
)

// Kind is the purpose of a plan or a run.
type Kind string

// The kinds of plan.
const (
	KindLoad     Kind = "load"
	KindBackfill Kind = "backfill"
	KindReset    Kind = "reset"
	KindRepair   Kind = "repair"
)

// Plan is everything that a run will send. Its exported fields are for reading: changing them
// changes nothing about the run.
type Plan struct {
	Kind    Kind
	Table   string
	Dialect Driver
	// Before and After are the watermark now and once the plan has run.
	Before, After Watermark
	// From and To are the resolved bounds of what is read, both included; empty means unbounded.
	From, To Watermark
	// Rows is how many source rows will be read, or for a repair changed, and Ranges in how many commits.
	Rows   int64
	Ranges int
	// Reread and Skipped count, for a reset, the source rows that the move brings back or passes over.
	Reread, Skipped int64
	Steps           []Step
	// OnFailure is sent if a step fails.
	OnFailure []Step
	Hazards   []Hazard

	work work
}

// Step is one trip to the database.
type Step struct {
	Title string
	// SQL has the values written in. Run sends the same text with the values bound.
	SQL string
	// PerRange steps repeat for each range; their SQL shows the whole window as one range.
	PerRange bool
}

// work is the part of a Plan that runs.
type work struct {
	// engine is nil for a plan in another database's dialect.
	engine  *Engine
	table   Table
	ledger  sqlgen.Ledger
	program sqlgen.Program
	values  sqlgen.Bindings
	ranges  []sqlgen.Bindings
	// again makes the plan anew, for a retry.
	again func(context.Context) (*Plan, error)
}

// Warnings are the messages of the hazards that deserve attention in a log.
func (p *Plan) Warnings() []string { return warningsOf(p.Hazards) }

// draft starts a plan, with the values that log its run and prove that the state has not changed.
func (s *session) draft(kind Kind, reason string, again func(context.Context) (*Plan, error)) *Plan {
	runID := s.state.lastRunID + 1
	if s.controlMoved {
		runID++
	}
	values := s.owner().With(sqlgen.Bindings{
		sqlgen.Revision: sqlgen.Number(s.state.revision), sqlgen.LastRunID: sqlgen.Number(s.state.lastRunID),
		sqlgen.StoredWatermark: sqlgen.Optional(s.state.watermark), sqlgen.ControlSeen: sqlgen.Optional(s.state.controlSeen),
		sqlgen.ControlMoved: sqlgen.Switch(s.controlMoved), sqlgen.RunID: sqlgen.Number(runID),
		sqlgen.Kind: sqlgen.Text(string(kind)), sqlgen.Actor: sqlgen.Text(actor()), sqlgen.Reason: sqlgen.Optional(reason),
		sqlgen.WatermarkBefore: sqlgen.Optional(s.axis.Text(s.watermark)), sqlgen.Status: sqlgen.Text(string(OK)),
	})
	if s.job != nil {
		values[sqlgen.WatermarkColumn] = sqlgen.Text(s.markIdentity())
	}
	return &Plan{
		Kind: kind, Table: s.table.Name, Dialect: s.target.driver(), Before: s.show(s.watermark), After: s.show(s.watermark), Ranges: 1,
		work: work{engine: s.engine, table: s.table, ledger: s.ledger, values: values, ranges: []sqlgen.Bindings{nil}, again: again},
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

func (s *session) frame() sqlgen.Frame {
	return sqlgen.Frame{Ledger: s.ledger, LockName: s.lockName(), LockTimeout: s.engine.profile.LockTimeout}
}

// finish gives a plan its steps. whole binds the window as one range, which is how it is shown.
func (s *session) finish(p *Plan, program sqlgen.Program, whole sqlgen.Bindings) *Plan {
	if s.attach != "" && p.Kind != KindReset && p.work.engine != nil {
		program.Setup = slices.Insert(program.Setup, 0, sqlgen.Step{Title: "Attach the source", Statements: []string{s.attach}})
	}
	if !s.ledger.Exists() {
		s.warn(HazardDDL, "The control tables %s, %s and %s are created.", sqlgen.StateTable, sqlgen.RunsTable, sqlgen.VersionTable)
	}
	p.Hazards, p.work.program = s.hazards, program
	p.work.values = p.work.values.With(sqlgen.Bindings{
		sqlgen.WindowFrom: sqlgen.Optional(string(p.From)), sqlgen.WindowTo: sqlgen.Optional(string(p.To)),
		sqlgen.Warnings: sqlgen.Optional(strings.Join(p.Warnings(), "\n")),
	})
	values := p.work.values.With(whole).With(program.Defaults)
	show := func(steps []sqlgen.Step, perRange bool) (shown []Step) {
		for _, step := range steps {
			shown = append(shown, Step{Title: step.Title, SQL: p.work.show(step, values), PerRange: perRange})
		}
		return shown
	}
	p.Steps = slices.Concat(show(program.Setup, false), show(program.Range, p.Ranges > 1), show(program.Cleanup, false))
	values[sqlgen.Status], values[sqlgen.Failure] = sqlgen.Text(string(Failed)), sqlgen.Text("the error's message")
	p.OnFailure = show(program.OnFailure, false)
	return p
}

func (w work) show(step sqlgen.Step, values sqlgen.Bindings) string {
	t := step.Transfer
	if t == nil {
		return values.Inline(w.ledger.Dialect, sqlgen.Terminated(step.Statements))
	}
	return comment(fmt.Sprintf("Tidemark runs this on the source %s, and bulk-copies the rows into %s:\n%s;", w.table.From, t.Into.Table, values.Inline(t.Source, t.Query)))
}

func comment(text string) string {
	return "-- " + strings.NewReplacer("\r", " ", "\n", "\n-- ").Replace(text)
}
