package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/keys"
)

// stream passes each row to a writer of some format.
type stream func(each func(engine.Row) error) error

func (t *Tab) save() {
	e, name, filter, headings := t.table.Connection.Engine, t.table.Name, t.filter, t.preview.Value.Headings
	dialog.Save(t.workspace, dialog.File{
		What: human.Plural(t.count(), cmp.Or(keys.If(filter.Run != 0, "row"), "pending row")), Name: name + "-delta", Extensions: []string{".csv", ".json"},
		Write: func(ctx context.Context, w io.Writer, extension string) error {
			rows := func(each func(engine.Row) error) error { return e.PendingRows(ctx, name, filter, each) }
			if extension == ".json" {
				return writeJSON(w, headings, rows)
			}
			return writeCSV(w, headings, rows)
		},
	})
}

// writeCSV writes the change, the source's values and then the target's. NULL is an empty
// field and any text is quoted, a difference that encoding/csv cannot make.
func writeCSV(w io.Writer, headings []engine.Heading, rows stream) error {
	record := func(first string, sides ...[]engine.Cell) error {
		fields := []string{first}
		for _, cells := range sides {
			side := make([]string, len(headings))
			for i, c := range cells {
				side[i] = csvField(c)
			}
			fields = append(fields, side...)
		}
		_, err := io.WriteString(w, strings.Join(fields, ",")+"\n")
		return err
	}
	var names, oldNames []engine.Cell
	for _, h := range headings {
		names, oldNames = append(names, engine.Cell{Text: h.Name}), append(oldNames, engine.Cell{Text: "old_" + h.Name})
	}
	if err := record("change", names, oldNames); err != nil {
		return err
	}
	return rows(func(r engine.Row) error { return record(string(r.Change), r.New, r.Old) })
}

func csvField(c engine.Cell) string {
	if c.Null {
		return ""
	}
	value := c.Text
	if isFormula(value) {
		value = "'" + value
	}
	return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
}

// isFormula reports whether a spreadsheet might evaluate s. A signed number is harmless.
func isFormula(s string) bool {
	blank := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(s, blank))
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		_, err := decimal.NewFromString(s)
		return err != nil
	}
	return strings.HasPrefix(s, "\t") || strings.HasPrefix(s, "\r")
}

func writeJSON(w io.Writer, headings []engine.Heading, rows stream) error {
	if _, err := io.WriteString(w, "["); err != nil {
		return err
	}
	separator := "\n"
	err := rows(func(r engine.Row) error {
		_, err := w.Write(append([]byte(separator), rowJSON(headings, r)...))
		separator = ",\n"
		return err
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, "\n]\n")
	return err
}

// rowJSON is written by hand because a map would lose the order of the columns.
func rowJSON(headings []engine.Heading, r engine.Row) []byte {
	var b bytes.Buffer
	put := func(prefix string, c engine.Cell) {
		encoded, _ := json.Marshal(c) // a string or null, neither of which can fail
		b.WriteString(prefix)
		b.Write(encoded)
	}
	side := func(name string, cells []engine.Cell) {
		b.WriteString(`,"` + name + `":`)
		if len(cells) == 0 {
			b.WriteString("null")
			return
		}
		opening := "{"
		for i, c := range cells {
			put(opening, engine.Cell{Text: headings[i].Name})
			put(":", c)
			opening = ","
		}
		b.WriteString("}")
	}
	put(`{"change":`, engine.Cell{Text: string(r.Change)})
	side("new", r.New)
	side("old", r.Old)
	b.WriteString("}")
	return b.Bytes()
}
