package inspect

import (
	"context"
	"regexp"

	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// This file holds the examinations of the SQL that a user has written.

var (
	joins      = regexp.MustCompile(`(?i)\b(join|apply)\b|\bfrom\s+\S+(\s+(as\s+)?\w+)?\s*,`)
	takesLater = regexp.MustCompile(`(?i)\b(greatest|max)\s*\(|\bcase\s+when\s[^;]*?[<>]`)
	readsClock = regexp.MustCompile(`(?i)\b(now|getdate|getutcdate|sysdatetime|sysutcdatetime|sysdatetimeoffset|(clock|statement|transaction)_timestamp)\s*\(|\b(current_timestamp|current_date|localtimestamp)\b|'now'`)
)

// joinedWatermark cannot know which tables the watermark follows, so a query that compares dates only gets a reminder.
func joinedWatermark(_ context.Context, t *table.Table) ([]Finding, error) {
	m := t.Mapping
	if !joins.MatchString(t.Config.Query) {
		return nil, nil
	}
	severity := Warning
	if takesLater.MatchString(t.Config.Query + " " + sqlgen.Plain(m.Watermark.Expr)) {
		severity = Info
	}
	return []Finding{found("join-watermark", severity,
		"The query has a join. If the watermark %s follows only one of its tables, a change in another is never loaded, nor is a row whose partner arrives late.", m.Watermark.Name).
		advise("Make it the greatest of every table's modification time, such as the `audit.updated_at` of each parent, or use `mode: compare`.")}, nil
}

func clocks(_ context.Context, t *table.Table) (findings []Finding, _ error) {
	for _, c := range t.Config.Columns {
		if readsClock.MatchString(c.Expr) {
			findings = append(findings, found("clock-in-expr", Warning,
				"The `expr` of %s reads the clock, so its value keeps changing: every row that is read is pending, and verify finds differences.", c.Name).
				advise("To record when a row was written, take it out of `columns` and set `audit: {updated_at: %s}`.", c.Name))
		}
	}
	return findings, nil
}
