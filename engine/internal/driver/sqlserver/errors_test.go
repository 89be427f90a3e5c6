package sqlserver

import (
	"testing"
	"time"

	tds "github.com/microsoft/go-mssqldb"

	"tidemark/engine/internal/db"
)

func TestEveryRaisedErrorCounts(t *testing.T) {
	const terminated = 3621
	for _, test := range []struct {
		number     int32
		severity   uint8
		class      db.Class
		retryAfter time.Duration
	}{
		{1205, 13, db.Transient, 0},
		{24556, 16, db.Transient, 0},
		{40501, 20, db.Transient, 10 * time.Second},
		{40613, 17, db.Transient, 5 * time.Second},
		{9001, 21, db.Transient, 0},
		{40544, 20, db.Failure, 0},
		{42108, 16, db.Failure, 0},
		{1222, 16, db.LockTimeout, 0},
		{2601, 14, db.Duplicate, 0},
		{229, 14, db.Forbidden, 0},
		{208, 16, db.Invalid, 0},
		{50000, 16, db.Failure, 0},
	} {
		all := []tds.Error{{Number: test.number, Class: test.severity, Message: "Cause."}, {Number: terminated, Message: "Terminated."}}
		err := classify(tds.Error{Number: terminated, All: all})
		wantError(t, err, test.class, "; Terminated. (error 3621)")
		equal(t, err.RetryAfter, test.retryAfter)
	}
}
