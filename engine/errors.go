package engine

import (
	"errors"
	"fmt"
)

// Test for these with errors.Is. A cancelled call matches context.Canceled, and one that ran
// out of time context.DeadlineExceeded. Any other error is a failure of the load or a database.
var (
	// ErrConfig marks a wrong configuration or argument. Nothing was written.
	ErrConfig = errors.New("wrong configuration or usage")
	// ErrBusy means that another run holds the table.
	ErrBusy = errors.New("another run holds this table")
	// ErrStale means that the table's state changed after the plan was made. Plan again.
	ErrStale = errors.New("the plan is out of date")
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
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Err }

func failure(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

func misuse(format string, args ...any) *Error {
	return failure(format, args...).because(ErrConfig)
}

func (e *Error) because(cause error) *Error {
	e.Err = cause
	return e
}

func (e *Error) hint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) in(field string) *Error {
	e.Field = field
	return e
}
