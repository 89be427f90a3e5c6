// Package reject finds a run's bad rows, and sets them aside so that the others load.
//
// Staging marks the rows that fail a check. Those which only the target's own constraints and triggers
// can find make the write fail, and a Sifter then marks them too.
package reject

import (
	"context"
	"fmt"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/write"
)

// IsBad holds for a staged row that has been marked.
const IsBad = "s." + compare.FaultColumn + " IS NOT NULL"

// marked is a query of the bad rows among the staged ones, and among the keys that are to be deleted.
func marked(rows write.Staged) string {
	from := func(table string, key []mapping.Field) string {
		columns := []string{state.RowKey(rows.Target, key) + " AS row_key", "s." + compare.FaultColumn + " AS reason", "s." + compare.RowColumn}
		return sqlgen.Select(columns, table+" AS s", IsBad)
	}
	query := from(rows.Rows, rows.Naming())
	if rows.ExtraKeys != "" {
		query += "\nUNION ALL\n" + from(rows.ExtraKeys, rows.StoredKeys())
	}
	return query
}

func count(rows write.Staged) string {
	return sqlgen.SelectOne(rows.Target.Count("*"), sqlgen.Nest(marked(rows))+" AS s")
}

// Guard stops a run that has more bad rows than the table allows.
func Guard(rows write.Staged) string {
	limit := rows.Config.RejectLimit()
	return sqlgen.StopIf(rows.Target, "max_rejects", sqlgen.TooManyRejects, TooMany(limit), fmt.Sprint(sqlgen.Nest(count(rows)), " > ", limit))
}

// TooMany is the message of Guard.
func TooMany(limit int) string {
	return fmt.Sprintf("more rows are bad than `max_rejects` allows (%d)", limit)
}

// List reads the first of the marked rows, and counts them all.
func List(ctx context.Context, target *conn.Reader, rows write.Staged, limit int) (bad state.BadRows, err error) {
	if bad.Count, err = target.Count(ctx, nil, count(rows)); bad.Count == 0 {
		return bad, err
	}
	ordered := sqlgen.SelectOne("*", sqlgen.Nest(marked(rows))+" AS s") + "\nORDER BY s." + compare.RowColumn
	err = target.Each(ctx, nil, rows.Target.Page(ordered, 0, limit), func(cells db.Row) error {
		bad.Rows = append(bad.Rows, state.ReadBadRow(cells))
		return nil
	})
	return bad, err
}

// Record is the write.Hook that stores the keys of the bad rows in the commit of the good ones.
type Record struct {
	Store state.Store
	// Retried says that the run has read all the rows that were set aside before.
	Retried bool
}

// Allows none, since the rows that are tried again lie outside every range of the source.
func (Record) Allows(*mapping.Mapping) plan.Shortcuts { return 0 }

// Hazards implements write.Feature.
func (r Record) Hazards(*mapping.Mapping, write.Deletes) (hazards problem.Hazards) {
	if r.Store.LacksRejects() {
		hazards.Add(problem.DDL, "The control table %s is created.", r.Store.Rejects.Name.Table)
	}
	return hazards
}

// Steps implements write.Hook.
func (r Record) Steps(rows write.Staged) write.HookSteps {
	var statements []string
	if r.Retried {
		statements = r.Store.ClearRejects()
	}
	if rows.SetsAside {
		statements = append(statements, r.Store.RecordRejects(marked(rows))...)
	}
	return write.HookSteps{AfterApply: []plan.Step{plan.Bookkeeping("Record the rows that are set aside", statements...)}}
}
