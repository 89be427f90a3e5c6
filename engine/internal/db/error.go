package db

import (
	"errors"
	"fmt"
	"time"
)

// Class says what a caller can do about an error.
type Class int

const (
	// Failure is any error that the other classes do not cover.
	Failure Class = iota
	// Misconfigured connection settings were refused before anything was sent.
	Misconfigured
	// Unreachable servers did not answer. That is worth retrying only if they answered before.
	Unreachable
	// Transient errors pass by themselves: a deadlock, a failover, a dropped connection.
	Transient
	// LockTimeout ends a wait for a lock.
	LockTimeout
	// Duplicate is a violated unique key.
	Duplicate
	// NoParent is a violated foreign key.
	NoParent
	// TooWide is a statement with more columns than the database takes.
	TooWide
	// Outdated means that a table is no longer what the catalog said it was.
	Outdated
	// Forbidden is a missing permission, or a write to a read-only database.
	Forbidden
	// Invalid SQL names something that does not exist, or cannot be parsed.
	Invalid
	// Hidden is information that another login, or the primary server, would be shown.
	Hidden
	// Unsupported is something that the platform does not have at all.
	Unsupported
	// BulkRefused ends a bulk copy that the server has turned down. The next one sends INSERT statements.
	BulkRefused
)

// Error is a database's error, classified.
type Error struct {
	Class   Class
	Message string
	// Hint says what to do, where the driver knows.
	Hint string
	// BadValue says that the server refused a value, and not the statement.
	BadValue bool
	// BadRow says that a constraint, a type or a trigger refused a row, so that others might be taken.
	BadRow bool
	// Character is one that the database's encoding lacks, if that is the error.
	Character string
	// RetryAfter is the least wait that the server asks for.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}

// WithHint sets the Hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Is reports whether err is an Error of this class.
func Is(err error, class Class) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Class == class
}

// IsBadRow reports whether err is an Error with BadRow.
func IsBadRow(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.BadRow
}
