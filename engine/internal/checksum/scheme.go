// Package checksum finds out where two databases' copies of a table differ, without moving their rows.
// Each side adds up the hashes of its rows in buckets, and only the buckets whose sums differ need to
// be compared. A checksum only narrows the search: package compare decides what has changed.
package checksum

import (
	"context"
	"fmt"

	"tidemark/engine/internal/adapt"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// Scheme says what goes into a table's checksums, and writes their SQL.
type Scheme struct {
	// Unhashed are the fields that the two databases cannot hash alike. The sums say nothing about them.
	Unhashed []mapping.Field

	m              *mapping.Mapping
	keysOnly       bool
	hashed         []mapping.Field
	source, target sqlgen.Hasher
	// sourceUTF8 and targetUTF8 are what sqlgen.UTF8Collations gave.
	sourceUTF8, targetUTF8 string
	// atMost is the greatest value of the key's first column that the source's sums take in, or empty.
	atMost string
}

// For makes the scheme of a table's rows, or only of its keys.
func For(ctx context.Context, t *table.Table, keysOnly bool) (s Scheme, err error) {
	m := t.Mapping
	s.keysOnly = keysOnly
	if sqlgen.FamilyOf(m.Source) != sqlgen.FamilyOf(m.Target) {
		if s.sourceUTF8, err = utf8Collation(ctx, t.Source); err != nil {
			return s, err
		}
		s.targetUTF8, err = utf8Collation(ctx, t.Conn.Reader)
	}
	s = s.in(m)
	for _, f := range m.FieldsThat(func(f mapping.Field) bool { return f.Key || !keysOnly }) {
		if kind, alike := commonKind(f); alike && (kind != schema.Text || s.source.HashesText() && s.target.HashesText()) {
			s.hashed = append(s.hashed, f)
		} else {
			s.Unhashed = append(s.Unhashed, f)
		}
	}
	return s, err
}

func utf8Collation(ctx context.Context, c *conn.Reader) (string, error) {
	d, needsOne := c.Dialect.(sqlgen.UTF8Collations)
	if !needsOne || d.UTF8Collation() == "" {
		return "", nil
	}
	row, err := c.First(ctx, nil, d.UTF8Collation())
	if row == nil {
		return "", err
	}
	return row.Text(0), nil
}

// in gives the scheme in a mapping's dialects, which are other ones when a plan is translated.
func (s Scheme) in(m *mapping.Mapping) Scheme {
	s.m, s.source, s.target = m, m.Source.Hasher(sqlgen.FamilyOf(m.Target), s.sourceUTF8), m.Target.Hasher(sqlgen.FamilyOf(m.Source), s.targetUTF8)
	return s
}

// commonKind is the kind by which both sides spell a field. It is false where a value that was loaded
// would be spelt in two ways, or where equal spellings would not prove that a load leaves the row alone.
func commonKind(f mapping.Field) (schema.Kind, bool) {
	from, to := f.Origin, f.Target.Type
	switch {
	case f.Type.Zone != nil, to.Family == schema.SQLite && f.Lossy:
		return schema.Other, false
	case from.Kind == schema.Int && to.Kind == schema.Int:
		return schema.Int, true
	case from.Family == schema.Postgres && to.Family == schema.Postgres && from.Native == to.Native && !to.Local:
		return schema.Other, true
	case from.Kind == schema.UUID && to.Kind == schema.UUID:
		return schema.UUID, true
	case textual(from) && (textual(to) || to.Local):
		return schema.Text, true
	case binary(from) && binary(to):
		return schema.Binary, true
	case to.Family == schema.SQLite && to.Kind == schema.Text:
		// It holds numbers and times as their drivers spell them.
		return from.Kind, from.Kind.Exact() || from.Kind.Temporal()
	default:
		return from.Kind, measuredAlike(from, to)
	}
}

func textual(t schema.Type) bool {
	return t.Kind == schema.Text || t.Kind == schema.JSON || t.Kind == schema.UUID
}

func binary(t schema.Type) bool {
	return t.Kind == schema.Binary || t.Kind == schema.RowVersion || t.Kind == schema.Other && t.Family == schema.TSQL
}

func whole(t schema.Type) bool {
	return t.Kind == schema.Bool || t.Kind == schema.Int || t.Kind == schema.Decimal && t.Precision > 0 && t.Scale == 0
}

// measuredAlike reports whether a number or a time keeps its digits from one type to the other.
func measuredAlike(from, to schema.Type) bool {
	switch {
	case whole(from) && whole(to):
		return true
	case from.Kind != to.Kind:
		return false
	case from.Kind == schema.Decimal:
		return from.Precision > 0 && to.Precision > 0 && from.Scale == to.Scale && from.Scale >= 0
	case from.Kind.Temporal():
		// Within T-SQL, a datetime widens to thirds of a millisecond.
		return from.Family != to.Family || (from.Base == "datetime") == (to.Base == "datetime")
	default:
		return from.Kind == schema.Float
	}
}

func value(f mapping.Field, expr string, t schema.Type) sqlgen.Hashed {
	const nanoseconds = 9
	v := sqlgen.Hashed{Expr: expr, Type: t, Scale: f.Origin.Scale, NoOffset: f.Target.Type.Family == schema.Postgres}
	switch v.As, _ = commonKind(f); {
	case f.Cut:
		v.Scale = adapt.Microseconds
	case v.As.Temporal():
		v.Scale = nanoseconds
	case v.As == schema.Decimal && f.Origin.Precision == 0:
		v.Scale = maxScale
	}
	return v
}

// maxScale stands for that of a decimal which declares none.
const maxScale = 1000

func (s Scheme) sourceHash(fields []mapping.Field) string {
	values := make([]sqlgen.Hashed, len(fields))
	for i, f := range fields {
		values[i] = value(f, f.Expr, f.Origin)
	}
	return s.source.Hash(values)
}

func (s Scheme) targetHash(fields []mapping.Field) string {
	values := make([]sqlgen.Hashed, len(fields))
	for i, f := range fields {
		values[i] = value(f, s.m.Stored(f), f.Target.Type)
		if values[i].Stored = true; f.Flag != "" {
			values[i].Expr = s.m.StoredFlag(f)
		}
	}
	return s.target.Hash(values)
}

// A row's bucket is the low bits of the hash of its key. Ranges of the key would not do, since two
// databases sort text in two ways.
func bucketOf(hash string, buckets int64) string { return fmt.Sprintf("(%s & %d)", hash, buckets-1) }

func (s Scheme) sourceBucket(buckets int64) string {
	return bucketOf(s.sourceHash(s.m.Identifying()), buckets)
}

func (s Scheme) targetBucket(buckets int64) string {
	return bucketOf(s.targetHash(s.m.Identifying()), buckets)
}

// Place is a number for the target's row t, by which Narrow can be told to include that row.
func (s Scheme) Place() string { return s.targetBucket(finestBuckets) }

// sourceSums gives the bucket, the rows and the sum of the source's rows that meet a condition. The sum
// leaves out the rows that the target should not have, as far as that can hide no difference.
func (s Scheme) sourceSums(buckets int64, within string) string {
	m, hash := s.m, s.sourceHash(s.hashed)
	var cases string
	when := func(condition, result string) {
		cases += sqlgen.If(condition != "", " WHEN "+condition+" THEN "+result)
	}
	// A NULL key stops a run, even if the target has the same row.
	when(sqlgen.Or(sqlgen.Each(m.Keys(), func(f mapping.Field) string { return sqlgen.If(f.Nullable, f.Expr+" IS NULL") })...), "2")
	if s.keysOnly || m.TrustedKey() {
		when(m.RemoveWhen, "0")
	}
	if flag, flags := m.DeleteFlag(); s.keysOnly && flags && m.Config.Deletes.When != "" {
		when(flag.Flag, "0")
	}
	if s.atMost != "" {
		when(m.Keys()[0].Expr+" > "+s.atMost, "0")
	}
	if cases != "" {
		hash = "CASE" + cases + " ELSE " + hash + " END"
	}
	return grouped(m.Source, s.source, m.Select([]string{s.sourceBucket(buckets) + " AS bucket", "1 AS live", hash + " AS digest"}, within))
}

// targetSums is sourceSums for the target, and counts only its live rows. A row that is marked as
// deleted is summed only where the source can have it too.
func (s Scheme) targetSums(buckets int64, within string) string {
	m, summed, live := s.m, s.m.Live(), "1"
	if _, flags := m.DeleteFlag(); flags && !s.keysOnly && m.Config.Deletes.When != "" {
		summed, live = m.OwnRows(), "CASE WHEN "+m.Live()+" THEN 1 END"
	}
	columns := []string{s.targetBucket(buckets) + " AS bucket", live + " AS live", s.targetHash(s.hashed) + " AS digest"}
	return grouped(m.Target, s.target, sqlgen.Select(columns, m.TargetName()+" AS t", summed, within))
}

func grouped(d sqlgen.Source, h sqlgen.Hasher, rows string) string {
	return sqlgen.Select([]string{"bucket", d.Count("live"), h.Sum("digest")}, sqlgen.Nest(rows)+" AS h") + "\nGROUP BY bucket"
}
