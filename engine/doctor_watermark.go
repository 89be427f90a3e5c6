package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// largeTie is the number of rows with one watermark that is worth a finding.
const largeTie = 1000

func (d *doctor) watermarks(ctx context.Context) error {
	everything, column := d.since(mark.Value{}), d.job.Mark.Name
	found, err := d.survey(ctx, &everything)
	if unusable, ok := errors.AsType[*Error](err); ok {
		d.find("unreadable-watermark", SeverityError, unusable.Hint, "No load can run: %s.", unusable.Message)
		return nil
	}
	if found.undated > 0 {
		d.find("null-watermark", SeverityWarning, "Fill it in, and make the column NOT NULL.",
			"%s NULL in %s. Such rows are read on every run, which gets slow if there are many.", counted(found.undated, "row has", "rows have"), column)
	}
	if found.future > 0 {
		d.find("future-dates", SeverityWarning, "Correct them. If the column is in a zone east of the server's, name that zone in `timezone`.",
			"%s dated in the future, up to %s. Such rows are read on every run, and win over newer versions of their key.",
			counted(found.future, "row is", "rows are"), found.greatest)
	}
	if err == nil && !d.axis.Dated() {
		d.numbers()
	}
	return err
}

// numbers says what a watermark that is no date can miss.
func (d *doctor) numbers() {
	column := d.job.Mark.Name
	stored, _ := d.job.SourceTable.Column(d.job.Mark.Column)
	switch keyed := d.job.Keys()[0].Column == d.job.Mark.Column; {
	case d.axis.Type.Kind == schema.RowVersion:
	case keyed && d.job.UniqueKey:
		d.find("id-watermark", SeverityInfo, "If rows change, use a modification time, or schedule `tidemark verify "+d.table.Name+" --repair`.",
			"The watermark %s is the row's own ID, so runs see new rows, but no updates of older ones.", column)
	case !keyed && !stored.Identity:
		d.find("id-watermark", SeverityInfo, "If it is a quantity or a code and not a counter, use a modification time.",
			"The watermark %s is an ordinary number, so runs see a change only if it raises that number above those of all other rows.", column)
	}
	if d.job.Source.Traits().Warehouse {
		d.find("unordered-ids", SeverityWarning, "Use a date or time column, unless your own code assigns these IDs in order.",
			"On this platform IDENTITY values are not given out in order, so a new row can have a lower %s than the watermark, and be skipped.", column)
	}
}

func (d *doctor) ties(ctx context.Context) error {
	row, err := d.source.first(ctx, nil, d.job.LargestTie())
	if row != nil && row.Int(1) >= largeTie {
		d.find("large-tie", SeverityWarning, "No row is lost. A finer watermark column would make runs lighter.",
			"A large tie: %d rows share the %s %s. They commit as one range, and are read on every run while they are within the look-back.",
			row.Int(1), d.job.Mark.Name, row.Text(0))
	}
	return err
}

func (d *doctor) spellings(ctx context.Context) error {
	if !d.axis.Type.TextDate {
		return nil
	}
	sample, err := d.sample(ctx, d.job.Mark)
	if sample == nil {
		return err
	}
	const hint = "Store them all as YYYY-MM-DD HH:MM:SS, in UTC."
	junk, err := d.source.first(ctx, nil, d.job.Unreadable())
	if err != nil {
		return err
	}
	if junk != nil {
		d.find("unreadable-watermark", SeverityWarning, hint,
			"%s has mixed spellings, some of which are no ISO date, such as %q. Changes to such rows can be missed.", d.job.Mark.Name, junk.Text(0))
		return nil
	}
	other, err := d.source.first(ctx, spelledAs(db.Text(sample)), d.job.SpelledOtherwise(sqlgen.Window{}))
	if other != nil {
		d.find("mixed-spellings", SeverityWarning, hint,
			"%s has mixed spellings, such as %q and %q. Tidemark compares them as instants, but SQL that compares the text skips rows, and large loads are slower.",
			d.job.Mark.Name, db.Text(sample), other.Text(0))
	}
	return err
}

func (d *doctor) lateCommits(ctx context.Context) error {
	if d.axis.Type.Kind == schema.RowVersion {
		return nil
	}
	open, err := d.source.OpenTransactions(ctx, d.job.SourceTable.Name.Database)
	if hidden, ok := errors.AsType[*db.Error](err); ok && hidden.Class == db.Hidden {
		d.find("late-commits", SeverityWarning, cmp.Or(hidden.Hint, "Keep `lookback` longer than the longest transaction."),
			"The source's open transactions cannot be seen (%s). The look-back of %s is the only guarantee left: a row that commits later than that is missed until `verify` finds it.",
			hidden.Message, d.lookbackText())
		return nil
	}
	if holders := among(open, d.heldBy); len(holders) > 0 {
		d.find("held-watermark", SeverityWarning, "End that transaction; the next run then moves on.",
			"The watermark is held back by an open transaction (%s), so each run reads more.", nameTransactions(holders))
	}
	return err
}

func (d *doctor) lookbackText() string {
	if !d.axis.Dated() {
		return fmt.Sprint(d.lookback.IDs, " IDs")
	}
	return shortDuration(d.lookback.Duration)
}

func shortDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return strings.Replace(text, "h0m", "h", 1)
}

// localTime warns of the hour that clocks repeat, in which new rows carry older times.
func (d *doctor) localTime() {
	if d.axis.Type.Kind != schema.Timestamp {
		return
	}
	zone, shift := d.axis.Zone, time.Hour
	name := d.clock.Location().String()
	if zone == nil {
		zone, _ = time.LoadLocation(name) // A zone that we do not know may have summer time.
	}
	if zone != nil {
		name, shift = zone.String(), mark.Shift(zone, d.clock)
	}
	covering := "`lookback: " + shortDuration(cmp.Or(shift, time.Hour)+defaultLookback) + "`"
	switch {
	case d.lookback.Duration >= cmp.Or(shift, time.Hour):
	case shift > 0:
		d.find("local-time", SeverityWarning, "Set "+covering+", which covers that hour, or store UTC.",
			"%s holds local time (%s). When clocks go back an hour repeats, and rows of its second pass can fall behind the watermark.", d.job.Mark.Name, name)
	case d.axis.Zone == nil:
		d.find("local-time", SeverityInfo, "If so, name the zone in `timezone` and set "+covering+"; if not, set `timezone: "+name+"`.",
			"%s has no time zone, and is taken to be in %s. If it holds local time, the hour that repeats in autumn can lose rows.", d.job.Mark.Name, name)
	}
}
