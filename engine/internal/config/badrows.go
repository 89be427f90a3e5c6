package config

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/engine/internal/problem"
)

// The values of OnBadRow.
const (
	FailOnBadRow = "fail"
	RejectBadRow = "reject"
)

const (
	defaultMaxRejects = 100
	// mostRejects bounds MaxRejects, since each load names all their keys in its query.
	mostRejects = 10_000
)

// Rejects reports whether bad rows are set aside, so that the others load.
func (t Table) Rejects() bool { return t.OnBadRow == RejectBadRow && !t.Replaces() }

// RejectLimit is MaxRejects, or its default.
func (t Table) RejectLimit() int { return cmp.Or(t.MaxRejects, defaultMaxRejects) }

func (t Table) validateBadRows() *problem.Error {
	switch {
	case !slices.Contains([]string{"", FailOnBadRow, RejectBadRow}, t.OnBadRow):
		return problem.Misuse("`on_bad_row` cannot be %q", t.OnBadRow).In("on_bad_row").Advise("Use fail or reject.")
	case t.OnBadRow == RejectBadRow && t.Replaces() && !t.Inherits("on_bad_row"):
		return problem.Misuse("`on_bad_row: reject` cannot go with `mode: replace`, which has no key to remember a row by").In("on_bad_row").
			Advise("Give the table a `key` and `mode: compare`.")
	case t.MaxRejects < 0 || t.MaxRejects > mostRejects:
		return problem.Misuse("`max_rejects` cannot be %d", t.MaxRejects).In("max_rejects").Advise("Give a number from 1 to %d. Leave more rows out with `where`.", mostRejects)
	case slices.ContainsFunc(t.Checks, func(check string) bool { return strings.Trim(check, "; \t\r\n") == "" }):
		return problem.Misuse("`checks` has an empty entry").In("checks").Advise("Remove it.")
	default:
		return nil
	}
}
