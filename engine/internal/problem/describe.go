package problem

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
)

// Describe gives any error a message, a hint and a cause, with the secrets taken out.
func Describe(err error, secrets ...string) *Error {
	described := *classify(err)
	// A password this short would blot out ordinary words, and so give itself away.
	const shortestSecret = 4
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			continue
		}
		hide := strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***")
		for _, text := range []*string{&described.Message, &described.Hint.Before, &described.Hint.Table, &described.Hint.After} {
			*text = hide.Replace(*text)
		}
	}
	return &described
}

func classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	switch server, ok := errors.AsType[*db.Error](err); {
	case ok:
		return fromServer(server)
	case errors.Is(err, context.Canceled):
		return Failure("cancelled").Because(err).Advise("What was committed stays, and the next run goes on from there.")
	case errors.Is(err, context.DeadlineExceeded):
		return Failure("timed out").Because(err).Advise("Allow more time. What was committed stays, and the next run goes on from there.")
	default:
		return Failure("%v", err).Because(err)
	}
}

func fromServer(server *db.Error) *Error {
	switch code, message, fromGuard := sqlgen.ParseFault(server.Message); {
	case code == sqlgen.Busy, code == sqlgen.Overtaken:
		return Busy(message)
	case server.Class == db.Outdated:
		return Stale(server.Message)
	case code == sqlgen.Stale:
		return Stale(message)
	case fromGuard:
		return &Error{Message: message, Hint: FaultHint(code), BlamesRows: code.BlamesRows()}
	}
	described := &Error{Message: server.Message, Hint: classHint(server.Class), Err: server, BlamesRows: server.BadRow}
	if server.Hint != "" {
		described.Hint = Say("%s", server.Hint)
	}
	if server.Class == db.Misconfigured {
		described.Err = ErrConfig
	}
	return described
}

func classHint(class db.Class) Advice {
	switch class {
	case db.Transient, db.Unreachable:
		return Say("Try again; nothing that was committed is lost.")
	case db.LockTimeout:
		return Say("End the transaction that holds the lock, or raise the profile's `lock_timeout`.")
	case db.Duplicate:
		return Say("A unique constraint of the target refuses a source row. Correct the row, or the constraint. " +
			"Rows that swap their values fit in no order: that needs a DEFERRABLE constraint, or none.")
	case db.NoParent:
		return Say("A foreign key of the target refuses a row. Load the table that it refers to first, or correct the row. " +
			"If the rows fit only once all are written, make the constraint DEFERRABLE INITIALLY DEFERRED.")
	case db.TooWide:
		return Say("The table is too wide for this in its database. Load fewer `columns`, or split it into two tables with one key.")
	case db.Forbidden:
		return Say("%s writes what a DBA has to grant this login.", Grants)
	case db.Invalid:
		return Say("Check the names, and the SQL in `where`, `expr`, `deletes.when` and `checks`; %s shows the whole statement.", Plan)
	default:
		return Say("Mend the cause and run again; %s shows the SQL.", Plan)
	}
}

// FaultHint says what to do about rows that a guard refuses.
func FaultHint(code sqlgen.FaultCode) Advice {
	switch code {
	case sqlgen.NullKey:
		return Say("Give those rows a key, or leave them out with `where`.")
	case sqlgen.KeyCollision:
		return Say("Give the target's key a text type with a binary collation, or make the keys agree. If one key was only respelt, respell it in the target too.")
	case sqlgen.Overflow:
		return Say("Widen the target's column, correct the row, or round it on purpose with an `expr`.")
	case sqlgen.NullValue:
		return Say("Correct the row, allow NULL in the target, or fill it in with an `expr`.")
	case sqlgen.Unfilled:
		return Say("Fill the column under `columns`, with `from` or an `expr`, or give it a default in the target.")
	case sqlgen.TargetDuplicate:
		return Say("Delete the copies, and add the unique index that %s suggests.", Doctor)
	case sqlgen.FailedCheck:
		return Say("Correct the row, or the entry of `checks`.")
	case sqlgen.TooManyRejects:
		return Say("So many usually have one cause. Mend that, or raise `max_rejects`.")
	case sqlgen.Orphan:
		return classHint(db.NoParent)
	case sqlgen.Conflict:
		return Say("An undo would lose that change, so nothing was undone. Put the row back as the run left it, or correct the source and load again.")
	case sqlgen.MassDelete:
		return Say("Check the source. If the rows really are gone, add %s. The target is unchanged.", AllowMassDelete)
	default:
		return classHint(db.Failure)
	}
}
