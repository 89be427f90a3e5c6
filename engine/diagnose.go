package engine

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/transfer"
)

// explain is the last thing that happens to an error before a caller sees it.
func (e *Engine) explain(err error) error {
	if err == nil {
		return nil
	}
	return e.describe(err)
}

func (e *Engine) describe(err error) *Error {
	var secrets []string
	for _, p := range e.pools() {
		secrets = append(secrets, p.connector.Secrets()...)
	}
	return describe(err, secrets)
}

// describe gives any error a message, a hint and a cause, with the secrets taken out.
func describe(err error, secrets []string) *Error {
	described := *classified(err)
	// A password this short would blot out ordinary words, and so give itself away.
	const shortestSecret = 4
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			hide := strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***")
			described.Message, described.Hint = hide.Replace(described.Message), hide.Replace(described.Hint)
		}
	}
	return &described
}

func classified(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if misfit, ok := errors.AsType[*transfer.MisfitError](err); ok {
		return failure("%v", misfit).hint("Correct the row, or convert the column with `{name: %s, expr: ...}` under `columns`%s.",
			misfit.Field.Name, conversionExample(misfit.Field))
	}
	switch server, ok := errors.AsType[*db.Error](err); {
	case ok:
		return fromServer(server)
	case errors.Is(err, context.Canceled):
		return failure("cancelled").because(err).hint("What was committed stays, and the next run goes on from there.")
	case errors.Is(err, context.DeadlineExceeded):
		return failure("timed out").because(err).hint("Allow more time. What was committed stays, and the next run goes on from there.")
	default:
		return failure("%v", err).because(err)
	}
}

func conversionExample(f sqlgen.Field) string {
	if f.Origin.Kind.Temporal() && f.Origin.Scale > f.Type.Scale && f.Origin.Family == schema.TSQL {
		return ", such as " + sqlgen.Cast(f.Expr, f.Origin.Base+"(6)")
	}
	return ""
}

func fromServer(server *db.Error) *Error {
	if code, message, ok := sqlgen.ParseFault(server.Message); ok {
		return fromGuard(code, message)
	}
	described := &Error{Message: server.Message, Hint: cmp.Or(server.Hint, classHint(server.Class)), Err: server}
	if server.Class == db.Misconfigured {
		described.Err = ErrConfig
	}
	return described
}

func classHint(class db.Class) string {
	switch class {
	case db.Transient, db.Unreachable:
		return "Try again; nothing that was committed is lost."
	case db.LockTimeout:
		return "End the transaction that holds the lock, or raise the profile's `lock_timeout`."
	case db.Duplicate:
		return "A unique constraint of the target refuses a source row. Correct the row, or the constraint."
	case db.Forbidden:
		return "`tidemark doctor` lists the permissions that this login lacks."
	case db.Invalid:
		return "Check the names, and the SQL in `where`, `expr` and `deletes.when`; `tidemark plan` shows the whole statement."
	default:
		return "Mend the cause and run again; `tidemark plan` shows the SQL."
	}
}

func fromGuard(code sqlgen.FaultCode, message string) *Error {
	switch code {
	case sqlgen.Busy, sqlgen.Overtaken:
		return busy(message)
	case sqlgen.Stale:
		return failure("%s", message).because(ErrStale).hint("Make the plan again.")
	default:
		return failure("%s", message).hint("%s", faultHint(code))
	}
}

func faultHint(code sqlgen.FaultCode) string {
	switch code {
	case sqlgen.NullKey:
		return "Give those rows a key, or leave them out with `where`."
	case sqlgen.KeyCollision:
		return "Give the target's key a binary collation, or make the keys agree. If one key was only respelt, respell it in the target too."
	case sqlgen.Overflow:
		return "Widen the target's column, correct the row, or round it on purpose with an `expr`."
	case sqlgen.NullValue:
		return "Correct the row, allow NULL in the target, or fill it in with an `expr`."
	case sqlgen.TargetDuplicate:
		return "Delete the copies, and add the unique index that `tidemark doctor` suggests."
	default:
		return "Check the source. If the rows really are gone, add --allow-mass-delete. The target is unchanged."
	}
}

func busy(message string) *Error {
	return failure("%s", message).because(ErrBusy).hint("Wait for it to end; `tidemark history` shows who started it.")
}

// isRefusal reports whether the engine itself found a table unfit to load, where neither the
// configuration nor a database failed.
func isRefusal(err error) bool {
	own, ok := errors.AsType[*Error](err)
	return ok && own.Err == nil
}
