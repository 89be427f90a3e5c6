package mapping

import (
	"cmp"
	"context"
	"slices"

	"tidemark/engine/human"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Catalogs are what the two databases say about a table.
type Catalogs struct {
	// Source and Target answer what the catalogs cannot, such as the type of an expression.
	Source                   *conn.Reader
	Target                   *conn.Writer
	SourceTable, TargetTable schema.Table
	Staging                  *schema.Table
	// The rest is as in a Mapping.
	Remote, Attached, TargetFilled bool
	SourceDatabase                 string
	Siblings                       []config.Table
	// UpstreamStamps names the stamps of the targets that the table reads.
	UpstreamStamps []string
}

// Resolve maps a table, and assesses how it differs from its target and from its last load.
func Resolve(ctx context.Context, t config.Table, c Catalogs, last LastLoad) (*Mapping, problem.Assessment, error) {
	var none problem.Assessment
	if !c.SourceTable.Exists {
		return nil, none, last.blame(t.Source, "source", NoSuchSource(ctx, c.Source, t.Source, c.SourceTable.Name))
	}
	if !c.Remote && c.SourceTable.Name == c.TargetTable.Name {
		return nil, none, problem.Misuse("the source and the target of %s are both %s", t.Name, c.SourceTable.Name).In("target").
			Advise("Name another table as the target.")
	}
	m := &Mapping{
		Config: t, Source: c.Source.Dialect, Target: c.Target.Dialect, SourceTable: c.SourceTable, TargetTable: c.TargetTable,
		Staging: c.Staging, Remote: c.Remote, Attached: c.Attached, Where: userSQL(t.Where),
		SourceDatabase: c.SourceDatabase, TargetFilled: c.TargetFilled, NoBulkCopy: c.Target.Server().NoBulkCopy, SetsAside: t.Rejects(),
	}
	if err := (sourceResolver{m, c.Source, last}).resolve(ctx); err != nil {
		return nil, none, err
	}
	if err := leaveToStamps(m, c.UpstreamStamps); err != nil {
		return nil, none, err
	}
	target := targetResolver{Mapping: m, source: c.Source, target: c.Target.Reader, last: last, shared: len(c.Siblings) > 0}
	if err := target.resolve(ctx); err != nil {
		return nil, none, err
	}
	reading, err := readResolver{m, c.Source, c.Target.Reader}.resolve(ctx)
	if err != nil {
		return nil, none, err
	}
	if err := checkRetriable(m); err != nil {
		return nil, none, err
	}
	m.Siblings, m.Rekeyed = findSiblings(m, c.Siblings), last.Definition != nil && !slices.Equal(last.Definition.Key, slices.Sorted(slices.Values(m.KeyNames())))
	found := target.found.And(last.drift(m)).And(assessMissing(m))
	found.Hazards = slices.Concat(found.Hazards, last.abandonedJournal(m), reading)
	for _, table := range []schema.Table{m.SourceTable, m.TargetTable} {
		if table.RowSecurity {
			found.Hazards.Add(problem.Unseen, "Row security applies to %s, so this login may not see all its rows. What a policy hides is neither loaded nor verified.", table.Name)
		}
	}
	// A renamed column also looks like a new one, so the more telling refusal takes precedence.
	found.Refusal = cmp.Or(last.abandonedVersions(m), last.droppedColumn(m), found.Refusal)
	return m, found, nil
}

func userSQL(sql string) string {
	if sql == "" {
		return ""
	}
	return sqlgen.User(sql)
}

// NoSuchSource reports a missing source as it was written. name is what the catalog would call it.
func NoSuchSource(ctx context.Context, source *conn.Reader, written string, name schema.Name) *problem.Error {
	relations, _ := source.Relations(ctx) // They only improve the hint.
	relations = slices.DeleteFunc(relations, func(r schema.Relation) bool { return config.IsStateTable(r.Name) })
	names := sqlgen.Each(relations, func(n schema.Relation) string {
		if config.Name(written).Schema == "" && n.Schema == name.Schema {
			n.Schema = ""
		}
		return n.String()
	})
	return problem.Failure("the source %s does not exist in %s, or this login cannot see it", written, source.Pool.Connector.Location()).
		Advise("%s", human.Suggest(written, names, "Correct `source`, and `from` if the table is in another database."))
}

// Sample reads one of a field's values from the source, or nil if it has none.
func Sample(ctx context.Context, source *conn.Reader, m *Mapping, f Field) (cell any, err error) {
	row, err := source.First(ctx, nil, m.Source.Page(sqlgen.SelectOne(f.Expr, m.SourceName(), f.Expr+" IS NOT NULL"), 0, 1))
	if row == nil {
		return nil, err
	}
	return row[0], nil
}
