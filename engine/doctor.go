package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/transfer"
)

// Severity ranks findings.
type Severity string

// The severities. An error stops a run; a warning can lose rows or time.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Finding is something that can go wrong with a load.
type Finding struct {
	Code     string
	Severity Severity
	Message  string
	Hint     string
	// SQL is a statement that mends it, where there is one.
	SQL string
}

// Doctor says whether a table's key and watermark column can be trusted, the gravest finding
// first. It reads the whole source several times, and writes nothing.
func (e *Engine) Doctor(ctx context.Context, table string) ([]Finding, error) {
	var broken []Finding
	inspect := func(s *session, ctx context.Context) error {
		err := s.inspect(ctx)
		if !isRefusal(err) && !db.Is(err, db.Forbidden) {
			return err
		}
		cause := e.describe(err)
		if db.Is(err, db.Forbidden) {
			cause.Hint = "Ask a DBA to GRANT SELECT to this login on the source, the target and the tidemark_ tables; to run, it also needs INSERT and UPDATE on all but the source."
		}
		broken = []Finding{{Code: "broken", Severity: SeverityError, Message: "No run can start: " + cause.Message + ".", Hint: cause.Hint}}
		return nil
	}
	return visit(ctx, e, table, inspect, func(s *session) ([]Finding, error) {
		if broken != nil {
			return broken, nil
		}
		d := &doctor{session: s}
		d.configuration()
		d.indexes()
		for _, examine := range []func(context.Context) error{d.permissions, d.watermarks, d.ties, d.spellings, d.keys, d.values, d.lateCommits} {
			err := examine(ctx)
			if misfit, ok := errors.AsType[*transfer.MisfitError](err); ok {
				d.find(string(sqlgen.Overflow), SeverityError, classified(misfit).Hint, "A run that reads it stops: %v.", misfit)
			} else if err != nil && !db.Is(err, db.Forbidden) { // A missing permission is a finding already.
				return nil, err
			}
		}
		d.localTime()
		order := []Severity{SeverityError, SeverityWarning, SeverityInfo}
		slices.SortStableFunc(d.findings, func(a, b Finding) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
		return d.findings, nil
	})
}

type doctor struct {
	*session
	findings []Finding
}

func (d *doctor) find(code string, severity Severity, hint, format string, args ...any) *Finding {
	d.findings = append(d.findings, Finding{Code: code, Severity: severity, Message: fmt.Sprintf(format, args...), Hint: hint})
	return &d.findings[len(d.findings)-1]
}

func (d *doctor) configuration() {
	if d.refusal != nil {
		d.find("drift", SeverityError, d.refusal.Hint, "No load can run: %s.", d.refusal.Message)
	}
	for _, h := range d.hazards {
		switch h.Kind {
		case HazardNarrowing:
			d.find("narrowing", SeverityWarning, "Widen the target's column, or round on purpose with an `expr`.", "%s", h.Message)
		case HazardChanged:
			d.find("drift", SeverityWarning, "`tidemark verify "+d.table.Name+"` shows whether older rows are affected.", "%s", h.Message)
		default:
			d.find("state", SeverityWarning, "`tidemark history "+d.table.Name+"` shows what happened.", "%s", h.Message)
		}
	}
}

func (d *doctor) indexes() {
	job, source := d.job, d.job.SourceTable
	if d.attach != "" {
		source.Name.Schema = ""
	}
	switch {
	case d.markIndexed() || job.Source.Traits().Warehouse:
	case source.View || job.Mark.Column == "":
		d.find("no-watermark-index", SeverityInfo, "Read the server's plan with `tidemark plan "+d.table.Name+" --explain`.",
			"The watermark %s is computed or comes from a view, so it may have no index, and every run may scan the source.", job.Mark.Name)
	default:
		d.find("no-watermark-index", SeverityWarning, "Add an index in the source.",
			"No index of %s starts with %s, so every run scans the whole source.", source.Name, job.Mark.Column).
			SQL = sqlgen.CreateIndex(job.Source, source.Name, false, job.Mark.Column)
	}
	if target := job.TargetTable; !target.UniqueOn(job.KeyNames()) && !target.View && !job.Target.Traits().Warehouse {
		d.find("no-key-index", SeverityWarning, "Add a unique index in the target.",
			"%s has no unique index on %s, so a merge may scan it, and nothing stops a second row with the same key.", target.Name, strings.Join(job.KeyNames(), ", ")).
			SQL = sqlgen.CreateIndex(job.Target, target.Name, true, job.KeyNames()...)
	}
}

func (d *doctor) permissions(ctx context.Context) error {
	check := func(l *link, table schema.Table, severity Severity, privileges ...string) error {
		denied, err := l.Denied(ctx, table, privileges...)
		if len(denied) == 0 {
			return err
		}
		finding := d.find("permission", severity, "Ask a DBA for the permission.",
			"This login lacks the permission %s on %s, which a run needs.", strings.Join(denied, ", "), table.Name)
		if table.Exists {
			finding.Hint = "Ask a DBA to GRANT " + strings.Join(denied, ", ") + " ON " + table.Name.Quoted(l.dialect.Quote) + " to this login."
		}
		return err
	}
	if err := check(d.source, d.job.SourceTable, SeverityError, "SELECT"); err != nil || d.engine.profile.ReadOnly {
		return err
	}
	writes := []string{"SELECT", "INSERT", "UPDATE"}
	written := []schema.Table{d.ledger.State}
	if d.ledger.Exists() {
		written = append(written, d.ledger.Runs)
	}
	if d.ledger.Control != nil {
		written = append(written, d.ledger.Control.Table)
	}
	for _, table := range written {
		if err := check(d.target, table, SeverityError, writes...); err != nil {
			return err
		}
	}
	if d.job.RemoveWhen != "" {
		writes = append(writes, "DELETE")
	}
	return check(d.target, d.targetTable, SeverityError, writes...)
}

func (d *doctor) keys(ctx context.Context) error {
	key := strings.Join(d.job.KeyNames(), ", ")
	nulls, err := d.source.count(ctx, nil, d.job.CountNullKeys())
	if err != nil {
		return err
	}
	if nulls > 0 {
		d.find("null-key", SeverityError, faultHint(sqlgen.NullKey),
			"%s NULL in the key (%s). A run that reads one stops.", counted(nulls, "source row has", "source rows have"), key)
	}
	if !d.job.UniqueKey {
		repeated, err := d.source.count(ctx, nil, d.job.CountRepeatedKeys())
		if err != nil {
			return err
		}
		if repeated > 0 {
			d.find("duplicate-key", SeverityWarning, "If these are different rows, add the column that tells them apart to `key`.",
				"The key (%s) is not unique: %s duplicate rows in the source. Only the newest row of each is loaded.", key, counted(repeated, "key has", "keys have"))
		}
	}
	if !d.targetTable.Exists || d.targetTable.UniqueOn(d.job.KeyNames()) {
		return nil
	}
	repeated, err := d.target.count(ctx, nil, d.job.CountRepeatedTargetKeys())
	if repeated > 0 {
		d.find("target-duplicate", SeverityError, "Delete the copies, and then add a unique index.",
			"The key (%s) is not unique in the target: %s duplicate rows. A run that reads one stops.", key, counted(repeated, "key has", "keys have"))
	}
	return err
}

// values looks through the whole source for rows that the target would refuse or confuse.
func (d *doctor) values(ctx context.Context) error {
	reported := func(fault sqlgen.RowFault) bool { return fault.Code != sqlgen.NullKey }
	if !slices.ContainsFunc(sqlgen.Comparison{Job: d.job}.Faults(), reported) {
		return nil
	}
	f, err := d.openFeed(ctx, sqlgen.Extract{Everything: true}, nil, false)
	if err != nil {
		return err
	}
	defer f.close(ctx)
	t, err := f.tally(ctx, sqlgen.RowFilter{})
	for i, fault := range f.Faults() {
		if t.faults[i] > 0 && reported(fault) {
			d.find(string(fault.Code), SeverityError, faultHint(fault.Code), "%s. A run that reads one stops.", fault.Count(t.faults[i]))
		}
	}
	return err
}
