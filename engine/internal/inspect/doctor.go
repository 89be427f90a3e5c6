package inspect

import (
	"context"
	"errors"
	"slices"

	"tidemark/engine/internal/bulk"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// The severities of findings.
const (
	Error   = "error"
	Warning = "warning"
	Info    = "info"
)

// Finding is something that can go wrong with a load.
type Finding struct {
	Code, Severity string
	Message, Hint  problem.Advice
	// SQL is a statement that mends it, where there is one.
	SQL string
	// Common is the Message without the table's own names, if other tables are likely to share it.
	Common string
}

// found makes a finding. Its message takes what problem.Say takes.
func found(code, severity, format string, args ...any) Finding {
	return Finding{Code: code, Severity: severity, Message: problem.Say(format, args...)}
}

func (f Finding) advise(format string, args ...any) Finding {
	f.Hint = problem.Say(format, args...)
	return f
}

func (f Finding) inCommon(message string) Finding {
	f.Common = message
	return f
}

// examination looks for one sort of trouble. What it found before an error still counts.
type examination func(context.Context, *table.Table) ([]Finding, error)

var examinations = []examination{
	assessment, versioning, incremental(watermarkIndex), keyed(keyIndex), permissions,
	incremental(watermarkValues), incremental(hiddenRows), incremental(ties), incremental(spellings),
	keyed(keys), siblings, values, incremental(lateCommits), incremental(localTime), checksums, incremental(joinedWatermark), clocks,
}

// incremental and keyed keep an examination to the tables that have what it looks at.
func incremental(e examination) examination { return only(config.Table.Incremental, e) }

func keyed(e examination) examination {
	return only(func(t config.Table) bool { return !t.Replaces() }, e)
}

func only(applies func(config.Table) bool, e examination) examination {
	return func(ctx context.Context, t *table.Table) ([]Finding, error) {
		if !applies(t.Config) {
			return nil, nil
		}
		return e(ctx, t)
	}
}

// Doctor says whether a table's key and watermark column can be trusted, the gravest finding first.
func Doctor(ctx context.Context, r *table.Registry, name string) ([]Finding, error) {
	opened := false
	findings, err := table.With(ctx, r, name, func(t *table.Table) ([]Finding, error) {
		opened = true
		return examine(ctx, t)
	})
	if opened || !problem.IsRefusal(err) && !db.Is(err, db.Forbidden) {
		return findings, err
	}
	cause := r.Pools.Describe(err)
	if db.Is(err, db.Forbidden) {
		cause.Hint = askForGrants(name)
	}
	return []Finding{found("broken", Error, "No run can start: %s.", cause.Message).advise("%s", cause.Hint)}, nil
}

func examine(ctx context.Context, t *table.Table) (all []Finding, err error) {
	for _, examination := range examinations {
		findings, err := examination(ctx, t)
		all = append(all, findings...)
		if db.Is(err, db.LockTimeout) && t.Mapping.Reads == schema.Locking {
			// What has been found by now includes the way out.
			all = append(all, found("blocked", Warning, "The rows were not examined, since a lock was held for too long: %v.", err).advise("Try again when its writer has finished."))
			break
		}
		if errors.Is(err, bulk.ErrOverflow) {
			all = append(all, found(string(sqlgen.Overflow), Error, "A run that reads it stops: %v.", err).advise("%s", problem.Describe(err).Hint))
		} else if err != nil && !db.Is(err, db.Forbidden) { // A missing permission is a finding already.
			return nil, err
		}
	}
	order := []string{Error, Warning, Info}
	slices.SortStableFunc(all, func(a, b Finding) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	return all, nil
}

// assessment reports what opening the table has found.
func assessment(_ context.Context, t *table.Table) (findings []Finding, _ error) {
	if refusal := t.Assessment.Refusal; refusal != nil {
		findings = append(findings, found("drift", Error, "No load can run: %s.", refusal.Message).advise("%s", refusal.Hint))
	}
	for _, h := range t.Assessment.Hazards {
		var f Finding
		switch name := t.Config.Name; h.Kind {
		case problem.Narrowing:
			f = found("narrowing", Warning, "%s", h.Message).advise("Widen the target's column, or round on purpose with an `expr`.")
		case problem.Unseen:
			f = found("unseen", Warning, "%s", h.Message).advise("Ask a DBA for a login that sees all of it.")
		case problem.Unfilled:
			f = found(string(sqlgen.Unfilled), Error, "%s", h.Message).advise("%s", problem.FaultHint(sqlgen.Unfilled))
		case problem.Dirty:
			continue // It has an examination of its own.
		case problem.Changed:
			f = found("drift", Warning, "%s", h.Message).advise("%s shows whether older rows are affected.", problem.Verify.For(name))
		default:
			if h.Expected {
				continue
			}
			f = found("state", Warning, "%s", h.Message).advise("%s shows what happened.", problem.History.For(name))
		}
		findings = append(findings, f)
	}
	return findings, nil
}
