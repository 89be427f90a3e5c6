package demo

import (
	"context"
	"errors"

	"tidemark/engine"
)

// applicationID stamps the header of the demo's databases. It spells "TDMK".
const applicationID = 0x54444d4b

// Is reports whether path is a database that Create wrote.
func Is(ctx context.Context, path string) bool {
	db, err := open(path, "mode=ro&_pragma=busy_timeout(5000)")
	if err != nil {
		return false
	}
	defer db.Close()
	var id int
	err = db.QueryRowContext(ctx, "PRAGMA application_id").Scan(&id)
	return err == nil && id == applicationID
}

// Simulate adds, changes and deletes rows in the demo's source tables, as a working day would.
// It refuses any database that Create did not write.
func Simulate(ctx context.Context, path string) error {
	if !Is(ctx, path) {
		return &engine.Error{
			Message: path + " is not a demo database",
			Hint:    "run `tidemark demo` to get one",
			Err:     errors.Join(engine.ErrConfig, ctx.Err()),
		}
	}
	db, err := open(path, "mode=rw&_pragma=busy_timeout(15000)")
	if err == nil {
		_, err = db.ExecContext(ctx, wordsSQL+activitySQL)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		return &engine.Error{
			Message: "cannot change the demo's source: " + err.Error(),
			Hint:    "try again when no load is running, or delete the demo's folder to start afresh",
			Err:     errors.Join(err, ctx.Err()),
		}
	}
	return nil
}
