package engine

import (
	"encoding/json"

	"tidemark/engine/internal/db"
)

// Watermark is the exact text of a watermark value. It is empty before the first load.
type Watermark string

// MarshalJSON writes an empty Watermark as null.
func (w Watermark) MarshalJSON() ([]byte, error) {
	return Cell{Text: string(w), Null: w == ""}.MarshalJSON()
}

// Cell is a value as exact text. It is raw data, and may hold control characters.
type Cell struct {
	Text string
	Null bool
}

// MarshalJSON writes a string, or null.
func (c Cell) MarshalJSON() ([]byte, error) {
	if c.Null {
		return []byte("null"), nil
	}
	return json.Marshal(c.Text)
}

// cellsOf keeps an absent row nil.
func cellsOf(row db.Row) []Cell {
	return convert(row, func(cell any) Cell { return Cell{Text: db.Text(cell), Null: cell == nil} })
}
