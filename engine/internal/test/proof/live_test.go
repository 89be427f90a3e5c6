//go:build unix

package proof

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"tidemark/engine"
)

// liveColumn is a watermark column that the server fills.
type liveColumn struct {
	name, definition, lookback string
	// number turns the column into a number, in whose unit the look-back is reach.
	number string
	reach  int
}

func TestLiveWritersWhoseTransactionsOutlastTheLookBackLoseNothing(t *testing.T) {
	t.Parallel()
	for _, column := range []liveColumn{
		{"timestamp", "timestamptz NOT NULL DEFAULT now()", "10ms", "CAST(extract(epoch FROM modified) * 1e6 AS bigint)", 10_000},
		{"id", "bigserial", "2", "modified", 2},
	} {
		t.Run(column.name, func(t *testing.T) {
			On(t, append(onPostgres(), Route{engine.Postgres, engine.SQLite}), func(_ *testing.T, r *Rig) { loadBesideWriters(r, column) })
		})
	}
}

func loadBesideWriters(r *Rig, column liveColumn) {
	r.CreateSource("id bigserial, total bigint, modified "+column.definition, true)
	r.Table.Lookback, r.Table.BatchRows = column.lookback, 100
	p := newProject(r)
	ctx, stop := context.WithCancel(r.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for i := range 4 {
		writers.Go(func() { p.write(ctx, i) })
	}

	// A late row is one that came in behind the newest loaded row by more than the look-back. The
	// test goes on until it has seen some, and has seen the watermark move in spite of the writers.
	var runs, moves, late, newest int
	var watermark string
	seen := map[string]bool{}
	for ; runs < Effort(5, 100) || moves < 2 || late == 0; runs++ {
		if runs == 500 {
			r.Fatalf("after %d runs the watermark has moved %d times, and %d late rows were loaded", runs, moves, late)
		}
		if run := p.load(); run.Watermark != watermark {
			watermark, moves = run.Watermark, moves+1
		}
		marks, behind := map[string]int{}, newest-column.reach
		for _, row := range r.Source.Rows("SELECT id, " + column.number + " FROM {src}") {
			marks[row[0]] = r.Number(row[1])
		}
		for _, row := range r.Snapshot("id").Rows {
			if id := row[0]; !seen[id] && marks[id] < behind {
				late++
			}
			seen[row[0]], newest = true, max(newest, marks[row[0]])
		}
	}
	stop()
	writers.Wait()
	p.load()
	written := r.Source.Int("SELECT count(*) FROM {src}")
	lost := written - r.Target.Int("SELECT count(*) FROM {dst}")
	r.Logf("%d rows written, %d runs, %d moves of the watermark, %d rows later than the look-back, %d lost", written, runs, moves, late, lost)
	r.InStep()
}

// write commits transactions until ctx ends. The first writer is quick. The others keep theirs
// open for up to 0.8 s, some before they write and some after.
func (p *project) write(ctx context.Context, writer int) {
	random := rand.New(rand.NewPCG(1, uint64(writer)))
	longest := 800 * time.Millisecond
	if writer == 0 {
		longest = 20 * time.Millisecond
	}
	insert := p.Source.Expand("INSERT INTO {src} (total) SELECT n FROM generate_series(1, 3) AS n")
	transaction := func() error {
		tx, err := p.Source.SQL.Begin()
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // It follows the commit too.
		open := time.Duration(random.Int64N(int64(longest)))
		before := open * time.Duration(random.IntN(3)) / 2
		time.Sleep(before)
		if _, err := tx.Exec(insert); err != nil {
			return err
		}
		time.Sleep(open - before)
		return tx.Commit()
	}
	for ctx.Err() == nil {
		if err := transaction(); err != nil {
			p.Error(err)
			return
		}
	}
}
