package mapping

import (
	"context"
	"regexp"
	"slices"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// QueryTable stands for a user's query. Like a view, it has no index and no key that a catalog knows of.
func QueryTable(reads schema.Isolation) schema.Table {
	return schema.Table{Name: schema.Name{Table: "the query"}, Exists: true, View: true, Reads: reads}
}

// derived makes a table of a user's query. Every condition is put outside it, and the server moves that to the tables within.
func derived(d sqlgen.Source, query string) (_ string, err error) {
	query = sqlgen.WithoutSemicolons(query)
	if nesting, ok := d.(sqlgen.Nesting); ok {
		query, err = nesting.Nestable(query)
	}
	return sqlgen.User(query) + " AS tidemark_query", err
}

// unnamed matches what PostgreSQL and SQLite call a column that has no name, or the name of another.
var unnamed = regexp.MustCompile(`^\?column\?$|:\d+$`)

// DescribeQuery asks the source for the columns of a user's query, without running it.
func DescribeQuery(ctx context.Context, source *conn.Reader, query string) (from string, columns []schema.Column, err error) {
	const hint = "`query` is one SELECT, which runs on the source and in its dialect."
	if from, err = derived(source.Dialect, query); err != nil {
		return "", nil, problem.Failure("the query cannot be a source: %v", err).Advise(hint)
	}
	columns, err = source.ResultColumns(ctx, sqlgen.Plain(sqlgen.SelectOne("*", from)))
	if db.Is(err, db.Invalid) || db.Is(err, db.Failure) || db.Is(err, db.Unsupported) {
		return "", nil, problem.Failure("the source refuses the query: %v", err).Advise(hint)
	}
	for i, column := range columns {
		if unnamed.MatchString(column.Name) || slices.ContainsFunc(columns[:i], func(c schema.Column) bool { return c.Name == column.Name }) {
			return "", nil, problem.Failure("column %d of the query (%s) has no name of its own", i+1, column.Name).Advise("Give it one with AS.")
		}
	}
	return from, columns, err
}
