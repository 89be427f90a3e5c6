package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"tidemark/engine/human"
	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// This file holds the examinations of the watermark column.

func watermarkValues(ctx context.Context, t *table.Table) (findings []Finding, _ error) {
	m := t.Mapping
	survey, err := capture.SurveyWindow(ctx, t, capture.Since(t, watermark.Value{}))
	if unusable, ok := errors.AsType[*problem.Error](err); ok {
		return []Finding{found("unreadable-watermark", Error, "No load can run: %s.", unusable.Message).advise("%s", unusable.Hint)}, nil
	}
	if survey.Nulls > 0 {
		findings = append(findings, found("null-watermark", Warning, "%s NULL in %s. Such rows are read on every run, which gets slow if there are many.",
			problem.Count(survey.Nulls, "row has", "rows have"), m.Watermark.Name).advise("Fill it in, and make the column NOT NULL."))
	}
	if survey.Future > 0 {
		findings = append(findings, found("future-dates", Warning,
			"%s dated in the future, up to %s. Such rows are read on every run, and win over newer versions of their key.",
			problem.Count(survey.Future, "row is", "rows are"), survey.Greatest).
			advise("Correct them. If the column is in a zone east of the server's, name that zone in `timezone`."))
	}
	if err == nil && !m.Axis.Dated() {
		findings = append(findings, numbers(m, db.Row{survey.Greatest}.Int(0))...)
	}
	return findings, err
}

// hiddenRows reports the signs that the watermark hides rows from the next load.
func hiddenRows(ctx context.Context, t *table.Table) (findings []Finding, _ error) {
	survey, err := capture.SurveySince(ctx, t, t.Start.Watermark)
	if problem.IsRefusal(err) {
		return nil, nil // watermarkValues has reported it.
	}
	for _, h := range survey.Hazards {
		if h.Kind == problem.Skip {
			findings = append(findings, found("hidden-rows", Warning, "%s", h.Message).advise("%s shows whether rows were missed.", problem.Verify.For(t.Config.Name)))
		}
	}
	return findings, err
}

// numbers says what a watermark that is no date can miss.
func numbers(m *mapping.Mapping, greatest int64) (findings []Finding) {
	unit, units, unix := watermark.UnixUnit(greatest, time.Now())
	column := m.Watermark.Name
	stored, _ := m.SourceTable.Column(m.Watermark.Column)
	switch keyed := m.Keys()[0].Column == m.Watermark.Column; {
	case m.Axis.Type.Kind == schema.RowVersion:
	case keyed && m.UniqueKey:
		// The command is for a scheduler, so it is no remedy for a front end to reword.
		findings = append(findings, found("id-watermark", Info, "The watermark %s is the row's own ID, so runs see new rows, but no updates of older ones.", column).
			advise("If rows change, use a modification time or `mode: compare`, or schedule %s.", problem.Repair.For("TABLE").String()).
			inCommon("The watermark is the row's own ID, so runs see new rows, but no updates of older ones."))
	case unix && !stored.Identity:
		if m.Config.Lookback == "" && unit < time.Second {
			findings = append(findings, found("unix-time", Warning, "%s seems to hold Unix time in %s, so the default look-back of %d is only %s.",
				column, units, m.Lookback.IDs, time.Duration(m.Lookback.IDs)*unit).advise("Set `lookback: %d`, which is five minutes.", mapping.DefaultLookback/unit))
		}
	case !keyed && !stored.Identity:
		findings = append(findings, found("id-watermark", Info,
			"The watermark %s is an ordinary number, so runs see a change only if it raises that number above those of all other rows.", column).
			advise("If it is a quantity or a code and not a counter, use a modification time."))
	}
	if m.Source.Traits().Warehouse {
		findings = append(findings, found("unordered-ids", Warning,
			"On this platform IDENTITY values are not given out in order, so a new row can have a lower %s than the watermark, and be skipped.", column).
			advise("Use a date or time column, unless your own code assigns these IDs in order."))
	}
	return findings
}

func ties(ctx context.Context, t *table.Table) ([]Finding, error) {
	const largeTie = 1000
	row, err := t.Source.First(ctx, nil, LargestTieQuery(t.Mapping))
	if row == nil || row.Int(1) < largeTie {
		return nil, err
	}
	return []Finding{found("large-tie", Warning,
		"A large tie: %d rows share the %s %s. They commit as one range, and are read on every run while they are within the look-back.",
		row.Int(1), t.Mapping.Watermark.Name, row.Text(0)).advise("No row is lost. A finer watermark column would make runs lighter.")}, nil
}

// LargestTieQuery finds the watermark that most rows share, and their count.
func LargestTieQuery(m *mapping.Mapping) string {
	marks := sqlgen.Nest(m.Select([]string{capture.ColumnOf(m).AsIndexed() + " AS mark"}, m.Watermark.Expr+" IS NOT NULL")) + " AS a"
	return m.Source.Page(sqlgen.Select([]string{"mark", m.Source.Count("*") + " AS n"}, marks)+"\nGROUP BY mark\nORDER BY n DESC", 0, 1)
}

func spellings(ctx context.Context, t *table.Table) ([]Finding, error) {
	m, c := t.Mapping, capture.ColumnOf(t.Mapping)
	if !m.Axis.Type.TextDate {
		return nil, nil
	}
	sample, err := mapping.Sample(ctx, t.Source, m, m.Watermark)
	if sample == nil {
		return nil, err
	}
	const hint = "Store them all as YYYY-MM-DD HH:MM:SS, in UTC."
	junk, err := t.Source.First(ctx, nil, c.First(c.Unreadable()))
	if err != nil {
		return nil, err
	}
	if junk != nil {
		return []Finding{found("unreadable-watermark", Warning,
			"%s has mixed spellings, some of which are no ISO date, such as %q. Changes to such rows can be missed.", m.Watermark.Name, junk.Text(0)).advise(hint)}, nil
	}
	unlike, spelling := c.SpeltUnlike(db.Text(sample))
	other, err := t.Source.First(ctx, spelling, c.First(unlike))
	if other == nil {
		return nil, err
	}
	return []Finding{found("mixed-spellings", Warning,
		"%s has mixed spellings, such as %q and %q. Tidemark compares them as instants, but SQL that compares the text skips rows, and large loads are slower.",
		m.Watermark.Name, db.Text(sample), other.Text(0)).advise(hint)}, nil
}

func lateCommits(ctx context.Context, t *table.Table) ([]Finding, error) {
	m := t.Mapping
	if capture.RulesOutLateCommits(t) {
		return nil, nil
	}
	if copied := m.SourceTable.CopyOf; copied != "" {
		return []Finding{found("late-commits", Warning,
			"The rows come through %s, which does not show the transactions that write them. A row that commits later than the look-back is missed until `verify` finds it.", copied).
			advise("Read the tables behind it, or keep `lookback` longer than their longest transaction.")}, nil
	}
	open, err := t.Source.OpenTransactions(ctx, m.SourceTable.Name.Database)
	if hidden, ok := errors.AsType[*db.Error](err); ok && (hidden.Class == db.Hidden || hidden.Class == db.Unsupported) {
		lookback := fmt.Sprint(m.Lookback.IDs, " IDs")
		if m.Axis.Dated() {
			lookback = human.Duration(m.Lookback.Duration)
		}
		return []Finding{found("late-commits", Warning,
			"The source's open transactions cannot be seen (%s). The look-back of %s is the only guarantee left: a row that commits later than that is missed until `verify` finds it.",
			hidden.Message, lookback).advise("%s", cmp.Or(hidden.Hint, "Keep `lookback` longer than the longest transaction."))}, nil
	}
	holders := capture.Among(open, t.Start.HeldBy)
	if len(holders) == 0 {
		return nil, err
	}
	return []Finding{found("held-watermark", Warning, "The watermark is held back by an open transaction (%s), so each run reads more.",
		db.NameTransactions(holders)).advise("End that transaction; the next run then moves on.")}, err
}

// localTime warns of the hour that clocks repeat, in which new rows carry older times.
func localTime(_ context.Context, t *table.Table) (findings []Finding, _ error) {
	m := t.Mapping
	if m.Axis.Type.Kind != schema.Timestamp {
		return nil, nil
	}
	zone, name, shift := m.Axis.Zone, t.Clock.Location().String(), time.Hour
	if zone == nil {
		zone, _ = time.LoadLocation(name) // A zone that we do not know may have summer time.
	}
	if zone != nil {
		name, shift = zone.String(), watermark.Shift(zone, t.Clock)
	}
	covering := "`lookback: " + human.Duration(cmp.Or(shift, time.Hour)+mapping.DefaultLookback) + "`"
	switch {
	case m.Lookback.Duration >= cmp.Or(shift, time.Hour):
	case shift > 0:
		findings = append(findings, found("local-time", Warning,
			"%s holds local time (%s). When clocks go back an hour repeats, and rows of its second pass can fall behind the watermark.", m.Watermark.Name, name).
			advise("Set %s, which covers that hour, or store UTC.", covering).
			inCommon("The watermark column holds local time ("+name+"). When clocks go back an hour repeats, and rows of its second pass can fall behind the watermark."))
	case m.Axis.Zone == nil:
		findings = append(findings, found("local-time", Info,
			"%s has no time zone, and is taken to be in %s. If it holds local time, the hour that repeats in autumn can lose rows.", m.Watermark.Name, name).
			advise("If so, name the zone in `timezone` and set %s; if not, set `timezone: %s`.", covering, name).
			inCommon("The watermark column has no time zone, and is taken to be in "+name+". If it holds local time, the hour that repeats in autumn can lose rows."))
	}
	return findings, nil
}
