package bulk

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// ErrOverflow is the cause of an error about a value that the target's database cannot hold unchanged.
var ErrOverflow = errors.New("a value does not fit")

func overflow(f mapping.Field, key string, cell any) error {
	example := ""
	if f.Origin.Kind.Temporal() && f.Origin.Scale > f.Type.Scale && f.Origin.Family == schema.TSQL {
		example = ", such as " + sqlgen.Cast(f.Expr, f.Origin.Base+"(6)")
	}
	return problem.Failure("the row with %s has a value of %s that does not fit %s: %.60q", key, f.Name, f.Type.Native, db.Text(cell)).Because(ErrOverflow).
		Advise("Correct the row, or convert the column with `{name: %s, expr: ...}` under `columns`%s.", f.Name, example)
}

// Adapt returns a copy of a source's row as a db.RowSource must yield it.
func Adapt(fields []mapping.Field, cells []any) ([]any, error) {
	row := make([]any, len(cells))
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		var fits bool
		if row[i], fits = adapt(&fields[i], cell); !fits {
			return nil, overflow(fields[i], keyText(fields, cells), cell)
		}
	}
	return row, nil
}

func keyText(fields []mapping.Field, cells []any) string {
	var parts []string
	for i, f := range fields {
		if f.Key {
			parts = append(parts, f.Name+" = "+db.Text(cells[i]))
		}
	}
	return strings.Join(parts, ", ")
}

func adapt(f *mapping.Field, cell any) (any, bool) {
	t := &f.Type
	switch {
	case f.Approximate && t.Kind.Dated():
		return approximate(*t, cell), true
	case t.Family == schema.SQLite:
		// SQLite holds any value as it comes, except NaN, which it turns into NULL.
		number, isFloat := cell.(float64)
		return cell, !isFloat || !math.IsNaN(number)
	case t.Kind == schema.Bool:
		return cell == true || cell == int64(1), cell == true || cell == false || cell == int64(0) || cell == int64(1)
	case t.Kind == schema.Int:
		return asInt(cell)
	case t.Kind == schema.Decimal:
		return asDecimal(t, cell)
	case t.Kind == schema.Float:
		return asFloat(t, cell)
	case t.Kind.Temporal():
		return asTime(t, cell)
	case t.Kind == schema.Binary:
		if text, ok := cell.(string); ok {
			return []byte(text), true
		}
		bytes, ok := cell.([]byte)
		if len(bytes) == 0 {
			return []byte{}, ok // A driver would take a nil slice for NULL.
		}
		return cell, ok
	default:
		return asText(t, cell)
	}
}

// approximate gives NULL for what is no date, which then sorts as undated.
func approximate(t schema.Type, cell any) any {
	moment, ok := watermark.ParseMoment(db.Text(cell))
	if !ok {
		return nil
	}
	if t.TextDate {
		axis := watermark.Axis{Type: t}
		value, _ := axis.Parse(db.Text(cell))
		return axis.Text(value)
	}
	return watermark.Truncate(moment.Time.UTC(), t.Scale)
}

func asInt(cell any) (any, bool) {
	if _, ok := cell.(int64); ok {
		return cell, true
	}
	n, err := strconv.ParseInt(db.Text(cell), 10, 64)
	return n, err == nil
}

func asFloat(t *schema.Type, cell any) (any, bool) {
	switch n := cell.(type) {
	case float64:
		return cell, t.Family != schema.TSQL || !math.IsNaN(n) && !math.IsInf(n, 0)
	case int64:
		return float64(n), n > -1<<53 && n < 1<<53
	default:
		return nil, false
	}
}

func asDecimal(t *schema.Type, cell any) (any, bool) {
	text := db.Text(cell)
	if n, ok := cell.(float64); ok {
		text = strconv.FormatFloat(n, 'f', -1, 64)
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if whole == "" || strings.Trim(whole, "0123456789") != "" || strings.Trim(fraction, "0123456789") != "" {
		return text, text == "NaN" && t.Family == schema.Postgres
	}
	fits := len(strings.TrimLeft(whole, "0")) <= t.Precision-t.Scale && len(strings.TrimRight(fraction, "0")) <= t.Scale
	return text, fits || t.Precision == 0
}

func asTime(t *schema.Type, cell any) (any, bool) {
	text := db.Text(cell)
	if t.Kind == schema.Time {
		text = "0001-01-01 " + text
	}
	moment, ok := watermark.ParseMoment(text)
	value := moment.Time
	if t.Kind != schema.TimestampTZ {
		value = value.UTC()
	}
	if t.Kind == schema.Date {
		return value, ok && value.Equal(value.Truncate(24*time.Hour))
	}
	return value, ok && value.Equal(watermark.Truncate(value, t.Scale))
}

func asText(t *schema.Type, cell any) (any, bool) {
	switch value := cell.(type) {
	case string:
		return cell, utf8.ValidString(value) && (t.Family != schema.Postgres || !strings.Contains(value, "\x00"))
	case []byte:
		return nil, false
	default:
		return db.Text(cell), true
	}
}
