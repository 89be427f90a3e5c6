package compare

import (
	"context"
	"reflect"
	"strings"
	"time"

	"tidemark/engine/internal/bulk"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
)

// A batch ends at the first new key after either limit.
const (
	batchCells = 10_000
	batchBytes = 4 << 20
	// A warehouse takes 2,100 parameters, and a wide row may pass the limit.
	warehouseBatchCells = 1000
)

// batches sends a remote source's rows to the target as parameters, ordered by key, and compares
// them batch by batch. That needs no permission to create anything.
type batches struct {
	source, target *conn.Reader
}

func (b *batches) each(ctx context.Context, c Comparison, values sqlgen.Bindings, query func(Comparison) string, each func(db.Row) error) error {
	m, x := c.Mapping, c.Extract
	columns, batch := x.Columns(m), values.With(nil)
	mostCells := batchCells
	if m.Target.Traits().Warehouse {
		mostCells = warehouseBatchCells
	}
	var previous db.Row
	var rows, bytes int
	flush := func() error {
		full := batch
		c.From = valuesTable(m, columns, rows)
		batch, rows, bytes = values.With(nil), 0, 0
		return b.target.Each(ctx, full, query(c), each)
	}
	keys := sqlgen.Each(m.Identifying(), func(f mapping.Field) string {
		if f.Key {
			return m.Source.Quote(f.Name)
		}
		return m.Source.AsText(m.Source.Quote(f.Name), f.Origin) // Not every type can be sorted.
	})
	byKey := sqlgen.SelectOne("*", sqlgen.Nest(x.Query(m))+" AS a") + "\nORDER BY " + strings.Join(keys, ", ")
	err := b.source.Each(ctx, values, byKey, func(cells db.Row) error {
		row, err := bulk.Adapt(columns, cells)
		if err == nil && (rows*len(row) >= mostCells || bytes >= batchBytes) && !sameKey(m, previous, row) {
			err = flush()
		}
		for i, cell := range row {
			batch[sqlgen.CellParam(rows*len(row)+i)] = cellValue(columns[i], cell)
		}
		previous, rows, bytes = row, rows+1, bytes+bulk.Size(row)
		return err
	})
	if err != nil || rows == 0 {
		return err
	}
	return flush()
}

// valuesTable is a table of so many rows of parameters, numbered by CellParam row after row.
func valuesTable(m *mapping.Mapping, columns []mapping.Field, rows int) string {
	tuples := make([]string, rows)
	for r := range tuples {
		cells := make([]string, len(columns))
		for i, f := range columns {
			cells[i] = m.Target.Bound(sqlgen.CellParam(r*len(columns)+i).SQL(), f.Type)
		}
		tuples[r] = strings.Join(cells, ", ")
	}
	list := "VALUES (" + strings.Join(tuples, "), (") + ")"
	if m.Target.Traits().Warehouse {
		list = "SELECT " + strings.Join(tuples, " UNION ALL SELECT ")
	}
	return "(SELECT * FROM (" + list + ") AS v (" + strings.Join(sqlgen.Each(columns, m.Quoted), ", ") + "))"
}

func sameKey(m *mapping.Mapping, a, b db.Row) bool {
	for i, f := range m.Fields {
		if (f.Key || m.Config.Replaces()) && !reflect.DeepEqual(a[i], b[i]) {
			return false
		}
	}
	return true
}

func cellValue(f mapping.Field, cell any) sqlgen.Value {
	if t, ok := cell.(time.Time); ok {
		return sqlgen.Text(t.Format(db.Layout(f.Type.Kind)))
	}
	return sqlgen.Cell(cell)
}
