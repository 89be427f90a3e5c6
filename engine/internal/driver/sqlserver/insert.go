package sqlserver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// The limits of one INSERT. The server takes 2100 parameters, two of which are the driver's.
const (
	maxParameters  = 2098
	maxInsertRows  = 1000
	maxInsertBytes = 4 << 20
)

// insert copies the rows with as few INSERT statements as the limits allow.
func (c *conn) insert(ctx context.Context, into db.Destination, rows *encodedRows) (int64, error) {
	limit := max(min(maxInsertRows, maxParameters/len(into.Columns)), 1)
	var total int64
	for !rows.done {
		values, err := nextBatch(rows, limit)
		if err != nil {
			return 0, err
		}
		sent := len(values) / len(into.Columns)
		stored, err := c.exec(ctx, insertSQL(c.server.Platform, into, sent), values)
		if err != nil {
			return 0, err
		}
		if err := checkCount(into, int64(sent), stored); err != nil {
			return 0, err
		}
		total += stored
	}
	return total, nil
}

func nextBatch(rows *encodedRows, limit int) ([]driver.NamedValue, error) {
	var values []driver.NamedValue
	for n, size := 0, 0; n < limit && size < maxInsertBytes && !rows.done; n++ {
		for i, value := range rows.values {
			value = parameter(value, rows.columns[i].Type)
			switch v := value.(type) {
			case string:
				size += 2 * len(v)
			case []byte:
				// The source may use these bytes again for its next row.
				value, size = slices.Clone(v), size+len(v)
			}
			values = append(values, driver.NamedValue{Ordinal: len(values) + 1, Value: value})
		}
		if err := rows.advance(); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// parameter adapts a value that was encoded for bulk copy. Times go as ISO 8601 text, which no
// language setting reads otherwise, as the driver would send them all as datetimeoffset.
func parameter(value any, t schema.Type) any {
	switch v := value.(type) {
	case nil:
		if t.Kind == schema.Binary || t.Kind == schema.RowVersion {
			return []byte(nil)
		}
		return sql.NullString{}
	case []byte:
		if t.Kind == schema.UUID {
			return uuid.UUID(swapGUID([16]byte(v))).String()
		}
	case time.Time:
		switch t.Kind {
		case schema.Date:
			return v.Format(db.DateLayout)
		case schema.Time:
			return v.Format(db.TimeLayout)
		case schema.Timestamp:
			return v.Format(db.DateLayout + "T" + db.TimeLayout)
		default:
			return v.Format(db.DateLayout + "T" + db.TimeLayout + "-07:00")
		}
	}
	return value
}

// insertSQL casts each value, or the server would pick one type for a column from all its rows.
// Text is all nvarchar, and a cast would cut it short where an INSERT complains.
func insertSQL(platform string, into db.Destination, rows int) string {
	// A dedicated pool takes one row in VALUES.
	first, between, last := "VALUES (", "),\n(", ")"
	if platform == synapse {
		first, between, last = "SELECT ", "\nUNION ALL SELECT ", ""
	}
	names := make([]string, len(into.Columns))
	for i, column := range into.Columns {
		names[i] = quote(column.Name)
	}
	tuples, cells := make([]string, rows), make([]string, len(into.Columns))
	for row := range tuples {
		for i, column := range into.Columns {
			cells[i] = fmt.Sprintf("@p%d", row*len(cells)+i+1)
			if kind := column.Type.Kind; kind != schema.Text && kind != schema.Binary {
				cells[i] = "CAST(" + cells[i] + " AS " + column.Type.Native + ")"
			}
		}
		tuples[row] = strings.Join(cells, ", ")
	}
	return fmt.Sprintf("INSERT INTO %s (%s)\n%s%s%s", into.Table, strings.Join(names, ", "), first, strings.Join(tuples, between), last)
}
