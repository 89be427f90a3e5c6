package bulk

import (
	"bufio"
	"context"
	"errors"
	"io"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
)

// Rows wait in at most queuedBatches batches of about batchBytes each, whatever the table's size.
const (
	batchBytes    = 256 << 10
	queuedBatches = 4
)

// stream is a Copy that is under way.
type stream struct {
	Target   db.Conn
	Fields   []mapping.Field
	Into     db.Destination
	Progress func(rows int64)
	// send gives read each of the source's statements in turn.
	send func(ctx context.Context, read func(db.Statement) error) error
}

func (s stream) decoded(ctx context.Context, source db.Source) (int64, error) {
	queue := &queue{batches: make(chan [][]any, queuedBatches)}
	return together(ctx,
		func(ctx context.Context) error {
			defer close(queue.batches)
			queue.err = s.read(ctx, source, queue.batches)
			return queue.err
		},
		func() (int64, error) { return s.Target.Copy(ctx, s.Into, queue) })
}

// errTargetFailed stops the reader when the writer has given up.
var errTargetFailed = errors.New("the target stopped taking rows")

// together runs a reader beside a writer, and returns the error of the one that failed first.
func together(ctx context.Context, read func(context.Context) error, write func() (int64, error)) (int64, error) {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done := make(chan error, 1)
	go func() {
		err := read(reading)
		if errors.Is(context.Cause(reading), errTargetFailed) && errors.Is(err, context.Canceled) {
			err = nil
		}
		done <- err
	}()
	rows, writeErr := write()
	if writeErr != nil {
		stop(errTargetFailed)
	}
	if readErr := <-done; readErr != nil && !errors.Is(readErr, errTargetFailed) {
		return 0, readErr
	}
	return rows, writeErr
}

func (s stream) raw(ctx context.Context, from, to db.RawCopier) (int64, error) {
	r, w := io.Pipe()
	return together(ctx,
		func(ctx context.Context) error {
			buffered := bufio.NewWriterSize(w, batchBytes)
			err := s.send(ctx, func(query db.Statement) error {
				return from.Export(ctx, query, mapping.StagedColumns(s.Fields), buffered, s.Progress)
			})
			if err == nil {
				err = buffered.Flush()
			}
			w.CloseWithError(err)
			return err
		},
		func() (int64, error) {
			defer r.CloseWithError(errTargetFailed)
			return to.Import(ctx, s.Into, r)
		})
}

func (s stream) read(ctx context.Context, source db.Source, batches chan<- [][]any) error {
	var batch [][]any
	var bytes int
	var rows int64
	flush := func() error {
		select {
		case batches <- batch:
			rows += int64(len(batch))
			batch, bytes = nil, 0
			s.Progress(rows)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	add := func(cells []any) error {
		row, err := Adapt(s.Fields, cells)
		if err != nil {
			return err
		}
		if batch, bytes = append(batch, row), bytes+Size(row); bytes < batchBytes {
			return nil
		}
		return flush()
	}
	if err := s.send(ctx, func(query db.Statement) error { return source.Query(ctx, query, add) }); err != nil {
		return err
	}
	return flush()
}

// Size is roughly the memory that a row takes.
func Size(row []any) int {
	const perCell = 32
	size := perCell * len(row)
	for _, cell := range row {
		switch value := cell.(type) {
		case string:
			size += len(value)
		case []byte:
			size += len(value)
		}
	}
	return size
}

// queue hands the reader's batches to the writer. err is set before batches is closed.
type queue struct {
	batches chan [][]any
	current [][]any
	err     error
}

func (q *queue) Next() ([]any, error) {
	for len(q.current) == 0 {
		batch, open := <-q.batches
		if !open && q.err != nil {
			return nil, q.err
		}
		if !open {
			return nil, io.EOF
		}
		q.current = batch
	}
	row := q.current[0]
	q.current = q.current[1:]
	return row, nil
}
