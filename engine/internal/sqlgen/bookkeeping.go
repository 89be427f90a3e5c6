package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// This file holds the statements that write to the Ledger.

type setting struct{ column, value string }

func bind(column string, p Param) setting { return setting{column, p.SQL()} }

func update(table string, settings []setting, from string, conditions ...string) string {
	list := List(Each(settings, func(s setting) string { return s.column + " = " + s.value }))
	return "UPDATE " + table + "\nSET " + list + If(from != "", "\nFROM "+from) + Where(conditions...)
}

// insert uses SELECT because Synapse takes nothing but constants in VALUES.
func insert(table string, settings []setting, conditions ...string) string {
	columns := Each(settings, func(s setting) string { return s.column })
	values := Each(settings, func(s setting) string { return s.value })
	return InsertInto(table, columns, "", SelectOne(strings.Join(values, ", "), "", conditions...))
}

func (l Ledger) guard(name string, code FaultCode, message string, conditions ...string) string {
	fault := "SELECT " + FaultText(l.Dialect, code, message) + " AS fault\nWHERE " + strings.Join(NonEmpty(conditions), "\n   OR ")
	return l.Dialect.Guard(name, fault)
}

func differs(a, b string) string { return "COALESCE(" + a + ", '') <> COALESCE(" + b + ", '')" }

// start logs the run, provided that all is as the plan saw it. mustBeEmpty names a table, or nothing.
func (l Ledger) start(mustBeEmpty string) []string {
	state, runs := l.name(l.State), l.name(l.Runs)
	changed := []string{
		fmt.Sprint(Subquery(l.ReadVersion()), " > ", FormatVersion),
		l.LastRunID() + " <> " + LastRunID.SQL(),
		"COALESCE(" + l.Stored("revision") + ", 0) <> " + Revision.SQL(),
		differs(l.Stored("watermark"), StoredWatermark.SQL()),
		If(mustBeEmpty != "", Exists(mustBeEmpty)),
	}
	if l.Control != nil {
		changed = append(changed, differs(l.ControlValue(), ControlSeen.SQL()))
	}
	statements := []string{
		l.Dialect.Begin(),
		l.guard("stale", Stale, "the state of the table changed after this plan was made", changed...),
		update(runs, []setting{{"status", "'interrupted'"}}, "", ownRows, "status = 'running'"),
		insert(state, append(owner(), setting{"target_had_rows", "0"}, setting{"revision", "0"}, setting{"updated_at", l.Dialect.Now()}),
			"NOT "+Exists(state, ownRows)),
	}
	if l.Control != nil {
		statements = append(statements, l.followControl()...)
	}
	run := l.newRun(bind("run_id", RunID), bind("kind", Kind), setting{"status", "'running'"}, bind("actor", Actor), bind("reason", Reason),
		bind("window_from", WindowFrom), bind("window_to", WindowTo), bind("watermark_before", WatermarkBefore),
		bind("watermark_after", WatermarkBefore), bind("warnings", Warnings), bind("token", Token))
	return slices.Concat(statements, []string{insert(runs, run)}, l.Dialect.AsyncCommit("1 = 1"), []string{l.Dialect.Commit()})
}

func owner() []setting {
	return []setting{bind("table_name", TableName), bind("target_table", TargetName)}
}

func (l Ledger) newRun(settings ...setting) []setting {
	settings = append(append(owner(), settings...), setting{"started_at", l.Dialect.Now()}, bind("watermark_column", WatermarkColumn))
	for _, counter := range counters {
		settings = append(settings, setting{counter, "0"})
	}
	return settings
}

// followControl takes over the control table's watermark, and logs it if someone else moved it.
func (l Ledger) followControl() []string {
	moved := ControlMoved.SQL() + " = 1"
	move := l.newRun(setting{"run_id", LastRunID.SQL() + " + 1"}, setting{"kind", "'reset'"}, setting{"status", "'ok'"},
		setting{"actor", l.Dialect.Literal(l.Control.Table.Name.String())}, setting{"reason", "'moved in the control table'"},
		setting{"duration_ms", "0"}, bind("watermark_before", StoredWatermark), bind("watermark_after", WatermarkBefore), bind("token", Token))
	follow := []setting{bind("watermark", WatermarkBefore), bind("watermark_column", WatermarkColumn), bind("control_value", ControlSeen),
		{"resume_from", "CASE WHEN " + moved + " THEN NULL ELSE resume_from END"}}
	return []string{insert(l.name(l.Runs), move, moved), update(l.name(l.State), follow, "", ownRows)}
}

// record closes a range: it sets the state and adds counts, a query named c with one column for
// each of the counters, to the run. It is the last thing before the commit.
func (l Ledger) record(movesWatermark bool, state []setting, counts string) []string {
	// Where the platform has no lock, this is what keeps two runs from both committing.
	rival := Exists(l.name(l.Runs), ownRows, "run_id >= "+RunID.SQL(), "token <> "+Token.SQL())
	statements := []string{l.guard("overtaken", Overtaken, "another run of this table started meanwhile", rival)}
	run := append([]setting{bind("status", Status), bind("timings", Timings)}, l.duration())
	if movesWatermark {
		state = append(state, bind("watermark", WatermarkAfter), bind("watermark_column", WatermarkColumn),
			bind("resume_from", ResumeFrom), bind("held_watermark", HeldWatermark), bind("held_by", HeldBy))
		run = append(run, bind("watermark_after", WatermarkAfter))
		if l.Control != nil {
			statements = append(statements, l.advanceControl()...)
			state = append(state, setting{"control_value", l.ControlValue()})
		}
	}
	if counts != "" {
		counts = Nest(counts) + " AS c"
		if l.Dialect.Traits().Warehouse {
			// Their grammar has an UPDATE ... FROM only with the table itself in a join.
			counts = l.name(l.Runs) + "\nJOIN " + counts + " ON 1 = 1"
		}
		for _, counter := range counters {
			run = append(run, setting{counter, counter + " + c.more_" + counter})
		}
	}
	state = append(state, setting{"revision", "revision + 1"}, setting{"updated_at", l.Dialect.Now()})
	return append(statements, update(l.name(l.State), state, "", ownRows), update(l.name(l.Runs), run, counts, thisRun))
}

func (l Ledger) duration() setting {
	return setting{"duration_ms", l.Dialect.MillisSince("started_at")}
}

// countsOf names five expressions, in the order of the counters, for record.
func countsOf(from string, exprs [5]string, conditions ...string) string {
	columns := make([]string, len(exprs))
	for i, expr := range exprs {
		columns[i] = expr + " AS more_" + counters[i]
	}
	return Select(columns, from, conditions...)
}

func (l Ledger) advanceControl() []string {
	table := l.name(l.Control.Table)
	next := setting{l.Dialect.Quote(l.Control.Watermark.Name), l.Dialect.Bound(ControlNext.SQL(), l.Control.Watermark.Type)}
	return []string{
		l.guard("control_moved", Stale, "someone moved the watermark in the control table during the run",
			differs(l.ControlValue(), l.Stored("control_value"))),
		update(table, []setting{next}, "", l.controlRow()),
		insert(table, []setting{bind(l.Dialect.Quote(l.Control.Name.Name), TableName), next}, "NOT "+Exists(table, l.controlRow())),
	}
}

// fail leaves a finished run alone: its commit may have gone through although the answer was lost.
func (l Ledger) fail() string {
	settings := []setting{bind("status", Status), bind("error_message", Failure), bind("timings", Timings), l.duration()}
	return update(l.name(l.Runs), settings, "", thisRun, "status = 'running'")
}

// ReadOnlyScript is a guard that always fails, for a script that must not be run.
func (l Ledger) ReadOnlyScript() string {
	return l.guard("script", Stale, "this script is for reading only; run the load with tidemark", "1 = 1")
}
