package sqlgen

import (
	"slices"
	"time"

	"tidemark/engine/internal/db"
)

// Program is the steps of a plan. Every write that a run sends is in it.
type Program struct {
	Setup []Step
	// Range repeats for each range, and ends with a commit.
	Range   []Step
	Cleanup []Step
	// OnFailure is two steps: one rolls back, and one logs the failure.
	OnFailure []Step
	// Defaults stand in, in a script, for the values that only a run can know.
	Defaults Bindings
}

// Step is one trip to the target's database.
type Step struct {
	Title      string
	Role       Role
	Statements []string
	// Converts names the conversions that the server itself may refuse, without naming the column.
	Converts string
	// Transfer is set for a step that brings rows from a remote source; it has no Statements.
	Transfer *Transfer
}

// Role marks the steps whose outcome the runner acts on.
type Role int

// Ordinary steps need nothing but sending.
const (
	Ordinary Role = iota
	// Locks fails when another run holds the table.
	Locks
	// Defines changes the definition of a user's table.
	Defines
	// Starts logs the run.
	Starts
	// Appends fills an empty target; the number of rows becomes Copied.
	Appends
)

// Transfer streams a query's rows from the source into a table of the target's database.
type Transfer struct {
	// Query is in the Source dialect.
	Source Syntax
	Query  string
	Fields []Field
	Into   db.Destination
}

// Frame is what every kind of plan has around its work: the lock and the log.
type Frame struct {
	Ledger      Ledger
	LockName    string
	LockTimeout time.Duration
}

func step(title string, statements ...string) Step { return Step{Title: title, Statements: statements} }

func (s Step) as(role Role) Step {
	s.Role = role
	return s
}

// program puts work in the frame. temps are the temporary tables that it creates.
func (f Frame) program(mustBeEmpty string, setup, perRange []Step, temps ...string) Program {
	d := f.Ledger.Dialect
	opening := []Step{step("Lock the target", d.Lock(f.LockName, f.LockTimeout)...).as(Locks)}
	if !f.Ledger.Exists() {
		opening = append(opening, step("Create the control tables", f.Ledger.Create()...))
	}
	opening = append(opening, step("Check the watermark and log the run", f.Ledger.start(mustBeEmpty)...).as(Starts))
	return Program{
		Setup:     needed(append(opening, setup...)),
		Range:     needed(perRange),
		Cleanup:   needed([]Step{step("Release the lock", append(Each(temps, d.DropTemp), d.Unlock(f.LockName)...)...)}),
		OnFailure: []Step{step("Roll back", d.Rollback()), step("Log the failure", f.Ledger.fail())},
		Defaults:  Bindings{Token: Text("script")},
	}
}

// needed drops the steps that have nothing to do.
func needed(steps []Step) []Step {
	return slices.DeleteFunc(steps, func(s Step) bool { return len(s.Statements) == 0 && s.Transfer == nil })
}

func (f Frame) transaction(steps ...Step) []Step {
	d := f.Ledger.Dialect
	return slices.Concat([]Step{step("Begin", d.Begin())}, steps, []Step{step("Commit", d.Commit())})
}

// Reset moves the watermark. It also forgets that the target had rows, which settles a target
// that was emptied on purpose.
func (f Frame) Reset() Program {
	move := step("Move the watermark", f.Ledger.record(true, []setting{{"target_had_rows", "0"}}, "")...)
	return f.program("", nil, f.transaction(move))
}

// Refusal only logs a run that could not be planned.
func (f Frame) Refusal() Program {
	return f.program("", nil, []Step{step("Log the failure", f.Ledger.fail())})
}
