package contract

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// changes counts the rows that a run changes.
type changes struct{ insert, update, remove int64 }

func changesOf(run engine.Run) changes { return changes{run.Inserted, run.Updated, run.Deleted} }

// differences counts what a verification finds.
type differences struct{ missing, different, extra int64 }

func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func (f *fixture) expect(holds bool, format string, args ...any) {
	f.Helper()
	if !holds {
		f.Fatalf(format, args...)
	}
}

func (f *fixture) ok(err error) {
	f.Helper()
	if e, ours := errors.AsType[*engine.Error](err); ours {
		f.Fatalf("%s\nhint: %s\nstep: %s\n%s", e.Message, e.Hint, e.Step, e.SQL)
	}
	f.expect(err == nil, "%v", err)
}

// loads runs a load, which must make the wanted changes, as must its preview.
func (f *fixture) loads(want changes) engine.Run {
	f.Helper()
	preview := f.preview(engine.Page{})
	equal(f, "the preview", changes{preview.Insert, preview.Update, preview.Delete}, want)
	run := f.load()
	equal(f, "the load", changesOf(run), want)
	return run
}

// inStep checks that the target is a copy of the source, and that another load changes nothing.
func (f *fixture) inStep() {
	f.Helper()
	f.inStepWith("SELECT * FROM {src}")
}

// inStepWith is inStep for a target that should hold what a query on the source returns.
func (f *fixture) inStepWith(query string) {
	f.Helper()
	f.same(query, "SELECT * FROM {dst}")
	equal(f, "an idle load", changesOf(f.load()), changes{})
}

func (f *fixture) same(sourceQuery, targetQuery string) {
	f.Helper()
	diff := testdb.Diff(f.src, sourceQuery, f.dst, targetQuery)
	f.expect(diff == "", "source (-) and target (+) differ in %s:\n%s", targetQuery, diff)
}

// covered checks that the watermark has passed no row that the target lacks.
func (f *fixture) covered() {
	f.Helper()
	if mark, set := testdb.ParseTime(string(f.status().Watermark)); set {
		behind := " WHERE modified <= '" + typed(mark) + "'"
		f.same("SELECT * FROM {src}"+behind, "SELECT * FROM {dst}"+behind)
	}
}

// targetRows counts the rows of {dst}, which need not exist.
func (f *fixture) targetRows() int64 {
	f.Helper()
	if !slices.Contains(f.dst.Tables(), "dst") {
		return 0
	}
	return f.dst.Int("SELECT COUNT(*) FROM {dst}")
}

func (f *fixture) customer(id int) string {
	f.Helper()
	return f.dst.Text("SELECT customer FROM {dst} WHERE id = ?", id)
}

func (f *fixture) isAt(what string, got engine.Watermark, want time.Time) {
	f.Helper()
	at, _ := testdb.ParseTime(string(got))
	f.expect(got != "" && at.Equal(want), "%s: got %q, want %s", what, got, typed(want))
}

func (f *fixture) watermarkAt(want time.Time) {
	f.Helper()
	f.isAt("the watermark", f.status().Watermark, want)
}

func (f *fixture) verifies(want differences) engine.Verification {
	f.Helper()
	v := f.verify()
	equal(f, "the verification", differences{v.Missing, v.Different, v.Extra}, want)
	equal(f, "InStep", v.InStep(), want == differences{})
	return v
}

// fails checks for a failure of the load, whose message or hint has all the words.
func (f *fixture) fails(err error, words ...string) engine.Error {
	f.Helper()
	f.expect(!errors.Is(err, engine.ErrConfig) && !errors.Is(err, engine.ErrBusy), "want a plain failure, got a special one: %v", err)
	return f.explains(err, words...)
}

// rejects is fails for a wrong configuration or argument.
func (f *fixture) rejects(err error, words ...string) engine.Error {
	f.Helper()
	f.expect(errors.Is(err, engine.ErrConfig), "want ErrConfig, got: %v", err)
	return f.explains(err, words...)
}

func (f *fixture) explains(err error, words ...string) engine.Error {
	f.Helper()
	e, ours := errors.AsType[*engine.Error](err)
	f.expect(ours, "want an *engine.Error about %q, got: %v", words, err)
	f.mentions([]string{e.Message + "\n" + e.Hint}, words...)
	return *e
}

// refuses runs a load that must fail with these words, and leave the target and its watermark alone.
func (f *fixture) refuses(words ...string) engine.Error {
	f.Helper()
	before := dump(f.dst, "dst")
	run, err := f.tryLoad(engine.LoadOptions{})
	e := f.fails(err, words...)
	equal(f, "the run's status", run.Status, engine.Failed)
	equal(f, "the failed run's changes", changesOf(run), changes{})
	equal(f, "the watermark after the failure", run.After, run.Before)
	equal(f, "the target after the failure", dump(f.dst, "dst"), before)
	return e
}

// mentions checks that one of the texts has all the words, in any letter case.
func (f *fixture) mentions(texts []string, words ...string) {
	f.Helper()
	f.expect(slices.ContainsFunc(texts, func(text string) bool { return hasWords(text, words...) }), "no mention of %q in %q", words, texts)
}

func hasWords(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(text), strings.ToLower(word)) })
}

func hazards(plan *engine.Plan, kind engine.HazardKind) []string {
	var messages []string
	for _, hazard := range plan.Hazards {
		if hazard.Kind == kind {
			messages = append(messages, hazard.Message)
		}
	}
	return messages
}

func (f *fixture) hasHazard(plan *engine.Plan, kind engine.HazardKind, words ...string) {
	f.Helper()
	f.expect(hazards(plan, kind) != nil, "no hazard of kind %s in %+v", kind, plan.Hazards)
	f.mentions(hazards(plan, kind), words...)
}

// writesNothing checks that act leaves the source's and the target's schemas just as they were.
func (f *fixture) writesNothing(act func()) {
	f.Helper()
	snapshot := func() []string {
		all := append(f.dst.Tables(), dump(f.dst, f.dst.Tables()...)...)
		return append(all, f.src.Tables()...)
	}
	before := snapshot()
	act()
	equal(f, "the database", snapshot(), before)
}

// dump lists the rows of those of the tables that exist, in a fixed order.
func dump(db *testdb.DB, tables ...string) []string {
	var lines []string
	for _, table := range db.Tables() {
		if slices.Contains(tables, table) {
			for _, cells := range db.Rows("SELECT * FROM " + db.Table(table)) {
				lines = append(lines, fmt.Sprintf("%s%q", table, cells))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func each[T, U any](items []T, part func(T) U) []U {
	var parts []U
	for _, item := range items {
		parts = append(parts, part(item))
	}
	return parts
}

func commas(parts []string) string { return strings.Join(parts, ", ") }

func second[T any](_ T, err error) error { return err }
