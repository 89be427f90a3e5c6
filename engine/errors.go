package engine

import (
	"tidemark/engine/internal/problem"
)

// Test for these with errors.Is. A cancelled call matches context.Canceled, and one that ran
// out of time context.DeadlineExceeded. Any other error is a failure of the load or a database.
var (
	// ErrConfig marks a wrong configuration or argument. Nothing was written.
	ErrConfig = problem.ErrConfig
	// ErrNotApplicable is the ErrConfig of a request that has no meaning for this table, as a reset has
	// none without a watermark. RunAll skips such a table if there are others.
	ErrNotApplicable = problem.ErrNotApplicable
	// ErrBusy means that another run holds the table.
	ErrBusy = problem.ErrBusy
	// ErrStale means that the table's state changed after the plan was made. Plan again.
	ErrStale = problem.ErrStale
)

// Error is the type of every error that this package returns. It never holds a password.
type Error struct {
	// Message names the cause.
	Message string
	// Hint says what to do.
	Hint string
	// Field is the configuration key at fault, such as "lookback", when there is one.
	Field string
	// Step and SQL are the title and text of the step that failed, when one did.
	Step string
	SQL  string
	// Err is what errors.Is and errors.As see.
	Err error
	// HintAdvice is the Hint with its remedy as data. It may be empty if the Hint names none.
	HintAdvice Advice
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Err }

func errorOf(err error) *Error {
	e := problem.Describe(err)
	return &Error{Message: e.Message, Hint: e.Hint.String(), HintAdvice: adviceOf(e.Hint), Field: e.Field, Step: e.Step, SQL: e.SQL, Err: e.Err}
}

// internal is the error as the engine had it before a caller saw it.
func (e *Error) internal() *problem.Error {
	return &problem.Error{Message: e.Message, Hint: e.HintAdvice.internal(), Field: e.Field, Step: e.Step, SQL: e.SQL, Err: e.Err}
}
