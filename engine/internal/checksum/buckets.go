package checksum

import (
	"context"
	"maps"
	"math/big"
	"math/bits"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

const (
	// A bucket's sum takes about the bytes of one row, so the first sums cost under a hundredth of the table.
	rowsPerBucket              = 256
	fewestBuckets, mostBuckets = 64, 1 << 16
	// Buckets that hold more than splitCells are summed again, in so many parts each. That costs both sides a scan.
	splitCells, splitInto = 50_000, 32
	finestBuckets         = 1 << 30
	// MostDiffering is the longest list of buckets that goes into a statement. Beyond it, all the rows travel.
	MostDiffering = 5000
)

// Buckets are the parts of a table in which the source and the target may differ. In all the others
// they hold the same rows.
type Buckets struct {
	// Of is the number of buckets, and Differing lists those whose sums differ.
	Of        int64
	Differing []int64
	// SourceRows counts the source's rows, and TargetRows the target's live ones.
	SourceRows, TargetRows Rows

	scheme Scheme
}

// Rows counts the rows of one side: all of them, and those in the differing buckets.
type Rows struct{ All, Differing int64 }

// Alike counts the rows that need no comparing.
func (r Rows) Alike() int64 { return r.All - r.Differing }

// InSource holds for the source's rows in the differing buckets.
func (b *Buckets) InSource(m *mapping.Mapping) string {
	return b.holds(b.scheme.in(m).sourceBucket(b.Of))
}

// InTarget holds for the target's rows, named t, in the differing buckets.
func (b *Buckets) InTarget(m *mapping.Mapping) string {
	return b.holds(b.scheme.in(m).targetBucket(b.Of))
}

func (b *Buckets) holds(bucket string) string {
	if len(b.Differing) == 0 {
		return "1 = 0"
	}
	return bucket + " IN (" + sqlgen.List(sqlgen.Each(b.Differing, func(n int64) string { return strconv.FormatInt(n, 10) })) + ")"
}

// Narrow finds the buckets that differ, and those that hold the rows at some Places. It gives nil if
// that is too much of the table to be worth picking out. The key must have no Unhashed field, and
// must not be repeated in the target.
func (s Scheme) Narrow(ctx context.Context, t *table.Table, places []int64) (_ *Buckets, err error) {
	if s.keysOnly {
		if s.atMost, err = greatestKey(ctx, t); err != nil {
			return nil, err
		}
	}
	b, err := s.compare(ctx, t, firstBuckets(t.Mapping), nil, places)
	if err != nil || len(b.Differing) > MostDiffering || int64(len(b.Differing)) > b.Of*3/4 {
		return nil, err
	}
	for b.SourceRows.Differing*int64(len(s.hashed)+len(s.Unhashed)) > splitCells && b.Of*splitInto <= finestBuckets {
		finer, err := s.compare(ctx, t, b.Of*splitInto, b, places)
		if err != nil {
			return nil, err
		}
		if len(finer.Differing) > MostDiffering || finer.SourceRows.Differing > b.SourceRows.Differing/2 {
			break
		}
		b = finer
	}
	return b, nil
}

func firstBuckets(m *mapping.Mapping) int64 {
	const unknownRows = 250_000
	rows := max(m.SourceTable.Rows, m.TargetTable.Rows)
	if rows == 0 {
		rows = unknownRows
	}
	return min(max(int64(1)<<bits.Len64(uint64(rows/rowsPerBucket)), fewestBuckets), mostBuckets)
}

// greatestKey is the highest number that the target's key begins with. A source row above it is
// new, and must not make its bucket look as if something had been deleted.
func greatestKey(ctx context.Context, t *table.Table) (string, error) {
	m := t.Mapping
	first := m.Keys()[0]
	if first.Origin.Kind != schema.Int || first.Target.Type.Kind != schema.Int {
		return "", nil
	}
	row, err := t.Conn.First(ctx, nil, sqlgen.SelectOne("MAX("+m.Stored(first)+")", m.TargetName()+" AS t"))
	if err != nil {
		return "", err
	}
	return strconv.FormatInt(row.Int(0), 10), nil
}

// compare sums both sides at once, in n buckets: the whole table, or the buckets of a coarser comparison.
func (s Scheme) compare(ctx context.Context, t *table.Table, n int64, within *Buckets, places []int64) (*Buckets, error) {
	b := &Buckets{Of: n, scheme: s}
	var inSource, inTarget string
	if within != nil {
		inSource, inTarget = within.InSource(s.m), within.InTarget(s.m)
		b.SourceRows.All, b.TargetRows.All = within.SourceRows.Alike(), within.TargetRows.Alike()
	}
	source, target := sums{}, sums{}
	// Neither query is cancelled when the other fails, since that would cost its connection.
	var both errgroup.Group
	both.Go(func() error { return source.read(ctx, t.Source, s.sourceSums(n, inSource)) })
	both.Go(func() error { return target.read(ctx, t.Conn.Reader, s.targetSums(n, inTarget)) })
	if err := both.Wait(); err != nil {
		return nil, err
	}
	for _, place := range places {
		b.Differing = append(b.Differing, place&(n-1))
	}
	for _, bucket := range slices.Concat(slices.Collect(maps.Keys(source)), slices.Collect(maps.Keys(target))) {
		if source[bucket].hashes != target[bucket].hashes {
			b.Differing = append(b.Differing, bucket)
		}
	}
	slices.Sort(b.Differing)
	b.Differing = slices.Compact(b.Differing)
	source.count(&b.SourceRows, b.Differing)
	target.count(&b.TargetRows, b.Differing)
	return b, nil
}

// sums are those of one side, by bucket.
type sums map[int64]sum

type sum struct {
	rows   int64
	hashes uint64
}

func (s sums) read(ctx context.Context, c *conn.Reader, query string) error {
	low64 := new(big.Int).SetUint64(1<<64 - 1)
	return c.Each(ctx, nil, query, func(row db.Row) error {
		total, ok := new(big.Int).SetString(row.Text(2), 10)
		if !ok {
			return db.Errorf(db.Failure, "%q is not a checksum", row.Text(2))
		}
		s[row.Int(0)] = sum{rows: row.Int(1), hashes: total.And(total, low64).Uint64()}
		return nil
	})
}

func (s sums) count(rows *Rows, differing []int64) {
	for _, bucket := range s {
		rows.All += bucket.rows
	}
	for _, bucket := range differing {
		rows.Differing += s[bucket].rows
	}
}
