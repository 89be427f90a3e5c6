package compare

import (
	"context"
	"slices"
	"strings"

	"tidemark/engine/internal/checksum"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// AllRows selects the whole source.
type AllRows struct {
	// Buckets, if it is set, leaves out the rows that checksums have shown to be in the target as they are.
	Buckets *checksum.Buckets
}

// Query implements Selection.
func (a AllRows) Query(m *mapping.Mapping, columns []mapping.Field) string {
	if a.Buckets == nil {
		return m.Read(columns)
	}
	return m.Read(columns, a.Buckets.InSource(m))
}

// NarrowRows selects the whole source, less the rows that need not travel. The notes say which do, and why.
func NarrowRows(ctx context.Context, t *table.Table) (AllRows, problem.Hazards, error) {
	return narrow(ctx, t, false)
}

// NarrowKeys is NarrowRows for a comparison that only looks for the target's extra keys.
func NarrowKeys(ctx context.Context, t *table.Table) (AllRows, problem.Hazards, error) {
	return narrow(ctx, t, true)
}

// Narrows reports whether a table's rows would cross a network to be compared, so that checksums are worth their scan.
func Narrows(m *mapping.Mapping) bool {
	return m.Remote && (sqlgen.FamilyOf(m.Source) != schema.SQLite || sqlgen.FamilyOf(m.Target) != schema.SQLite)
}

func narrow(ctx context.Context, t *table.Table, keysOnly bool) (rows AllRows, notes problem.Hazards, err error) {
	if !Narrows(t.Mapping) || !t.Stored.TargetHasRows {
		return rows, nil, nil
	}
	what := "row"
	if keysOnly {
		what = "key"
	}
	rows.Buckets, notes, err = differingBuckets(ctx, t, keysOnly)
	switch b := rows.Buckets; {
	// A checksum only saves work. If the fault is in the table's own SQL, reading the rows reports it.
	case db.Is(err, db.Invalid), db.Is(err, db.Failure), db.Is(err, db.Unsupported), db.Is(err, db.TooWide):
		notes.Note(problem.Data, "The checksums could not be computed (%v), so every %s travels.", err, what)
	case err != nil:
		return rows, nil, err
	case b == nil:
		notes.Note(problem.Data, "Checksums cannot narrow the search, so every %s travels.", what)
	case len(b.Differing) == 0:
		notes.Note(problem.Data, "The checksums of the %ss agree.", what)
	default:
		notes.Note(problem.Data, "Checksums narrow the search to %d of the source's %s.", b.SourceRows.Differing, problem.Count(b.SourceRows.All, what, what+"s"))
	}
	return rows, notes, nil
}

// UnhashedNote names the columns that the two databases cannot hash alike.
func UnhashedNote(fields []mapping.Field) problem.Advice {
	names := sqlgen.Each(fields, func(f mapping.Field) string {
		return f.Name + " (" + f.Origin.Native + " to " + f.Target.Type.Native + ")"
	})
	return problem.Say("The two databases cannot hash %s alike, so those values travel to be compared.", strings.Join(names, ", "))
}

func differingBuckets(ctx context.Context, t *table.Table, keysOnly bool) (b *checksum.Buckets, notes problem.Hazards, err error) {
	m := t.Mapping
	scheme, err := checksum.For(ctx, t, keysOnly)
	if err != nil {
		return nil, nil, err
	}
	if scheme.Unhashed != nil {
		notes.Note(problem.Data, "%s", UnhashedNote(scheme.Unhashed))
	}
	if slices.ContainsFunc(scheme.Unhashed, func(f mapping.Field) bool { return f.Key || m.Config.Replaces() }) {
		return nil, notes, nil
	}
	// The copies of a key could lie in several buckets, or be matched by as many in the source.
	if c := (Comparison{Mapping: m}); !m.TargetKeyed() && (!m.TrustedKey() || len(c.keysWithSpellings()) > 0) {
		if repeated, err := t.Conn.First(ctx, nil, m.Target.Page(RepeatedKeysQuery(m), 0, 1)); err != nil || repeated != nil {
			return nil, notes, err
		}
	}
	places, err := changedPlaces(ctx, t, scheme)
	if err != nil || len(places) > checksum.MostDiffering {
		return nil, notes, err
	}
	b, err = scheme.Narrow(ctx, t, places)
	return b, notes, err
}

// changedPlaces moves just the key and the unhashed columns, and finds the target's rows in which those differ.
func changedPlaces(ctx context.Context, t *table.Table, scheme checksum.Scheme) (places []int64, err error) {
	if scheme.Unhashed == nil {
		return nil, nil
	}
	part := *t
	part.Mapping = t.Mapping.KeysAnd(scheme.Unhashed...)
	part.Mapping.Watermark, part.Mapping.RemoveWhen = t.Mapping.Watermark, t.Mapping.RemoveWhen
	delta, err := Open(ctx, &part, Extract{Rows: AllRows{}, Audit: true}, nil)
	if err != nil {
		return nil, err
	}
	defer delta.Close(ctx)
	query := func(c Comparison) string {
		changed := sqlgen.SelectOne("s.tidemark_probe", c.labelledAs(scheme.Place()+" AS tidemark_probe"), sqlgen.IsChange, "NOT "+sqlgen.ActionIs(sqlgen.Insert))
		return c.Target.Page(changed, 0, checksum.MostDiffering+1)
	}
	err = delta.each(ctx, Filter{}, query, func(row db.Row) error {
		if len(places) <= checksum.MostDiffering {
			places = append(places, row.Int(0))
		}
		return nil
	})
	return places, err
}
