package db

import (
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"

	"tidemark/engine/internal/schema"
)

// Querier is a driver's connection, as the driver's own queries use it.
type Querier interface {
	Trace(statement Statement, send func() error) error
	Query(ctx context.Context, query Statement, each func(cells []any) error) error
}

// Row is a row of cells, read by position.
type Row []any

// Each streams the result of one of a driver's own queries, and traces it.
func Each(ctx context.Context, q Querier, query Statement, each func(cells []any) error) error {
	return q.Trace(query, func() error { return q.Query(ctx, query, each) })
}

// All is Each for a small result.
func All(ctx context.Context, q Querier, query Statement) ([]Row, error) {
	var rows []Row
	err := Each(ctx, q, query, func(cells []any) error {
		rows = append(rows, slices.Clone(cells))
		return nil
	})
	return rows, err
}

// Ask is All for a query whose placeholders go by position and take text.
func Ask(ctx context.Context, q Querier, sql string, values ...string) ([]Row, error) {
	query := Statement{SQL: sql}
	for _, value := range values {
		query.Args = append(query.Args, Arg{Value: value})
	}
	return All(ctx, q, query)
}

// Name reads a table's schema from a cell, and its own name from the next.
func (r Row) Name(i int) schema.Name { return schema.Name{Schema: r.Text(i), Table: r.Text(i + 1)} }

// Relations reads rows that have a Name, and then say whether it is a view's.
func Relations(rows []Row, err error) (relations []schema.Relation, _ error) {
	for _, row := range rows {
		relations = append(relations, schema.Relation{Name: row.Name(0), View: row.Bool(2)})
	}
	return relations, err
}

// ForeignKeys reads rows that have the Name of the child, and then that of the parent.
func ForeignKeys(rows []Row, err error) (keys []schema.ForeignKey, _ error) {
	for _, row := range rows {
		keys = append(keys, schema.ForeignKey{Child: row.Name(0), Parent: row.Name(2)})
	}
	return keys, err
}

// Text is the exact text of a cell; NULL is empty.
func (r Row) Text(i int) string { return Text(r[i]) }

// Int is a cell as a whole number; NULL is zero.
func (r Row) Int(i int) int64 {
	if n, ok := r[i].(int64); ok {
		return n
	}
	return int64(r.Float(i))
}

// Float is a cell as a number; NULL is zero.
func (r Row) Float(i int) float64 {
	f, _ := strconv.ParseFloat(r.Text(i), 64)
	return f
}

// Bool reports whether a cell is true, or a number other than zero.
func (r Row) Bool(i int) bool { return r[i] == true || r.Float(i) != 0 }

// Text is the exact text of a cell; NULL is empty, and bytes are in hexadecimal after 0x.
func Text(cell any) string {
	switch value := cell.(type) {
	case nil:
		return ""
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		if size := math.Abs(value); size == 0 || size >= 1e-6 && size < 1e21 {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
		return strconv.FormatFloat(value, 'g', -1, 64)
	case []byte:
		return "0x" + hex.EncodeToString(value)
	default:
		return fmt.Sprint(value)
	}
}
