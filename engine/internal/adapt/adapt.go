// Package adapt turns a cell that one database gave into the form in which another takes it.
package adapt

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/watermark"
)

// Microseconds is the scale of the times that lose their further digits rather than stop a run.
const Microseconds = 6

// Cell gives a cell that is not NULL as a db.RowSource must yield it for a column of type t, and
// reports whether it fits. With cut, a time may lose the digits after its microseconds.
func Cell(t *schema.Type, cell any, cut bool) (any, bool) {
	switch {
	case t.Family == schema.SQLite:
		// SQLite holds any value as it comes, except NaN, which it turns into NULL.
		number, isFloat := cell.(float64)
		return cell, !isFloat || !math.IsNaN(number)
	case t.Kind == schema.Bool:
		return asBool(cell)
	case t.Kind == schema.Int:
		return asInt(cell)
	case t.Kind == schema.Decimal:
		return asDecimal(t, cell)
	case t.Kind == schema.Float:
		return asFloat(t, cell)
	case t.Kind.Temporal():
		return asTime(t, cell, cut)
	case t.Kind == schema.Binary:
		return asBinary(cell)
	default:
		return asText(t, cell)
	}
}

func asBool(cell any) (any, bool) {
	switch strings.ToLower(db.Text(cell)) {
	case "1", "t", "true", "y", "yes":
		return true, true
	case "0", "f", "false", "n", "no":
		return false, true
	default:
		return nil, false
	}
}

func asBinary(cell any) (any, bool) {
	if text, ok := cell.(string); ok {
		return []byte(text), true
	}
	bytes, ok := cell.([]byte)
	if len(bytes) == 0 {
		return []byte{}, ok // A driver would take a nil slice for NULL.
	}
	return cell, ok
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
	n, isFloat := cell.(float64)
	if !isFloat {
		return decimalText(t, db.Text(cell))
	}
	if text, fits := decimalText(t, strconv.FormatFloat(n, 'f', -1, 64)); fits {
		return text, true
	}
	// A float that stands for a decimal has fifteen true digits. The rest is the noise of 0.1 + 0.2.
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', 14, 64), 64)
	return decimalText(t, strconv.FormatFloat(n, 'f', -1, 64))
}

func decimalText(t *schema.Type, text string) (string, bool) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if whole == "" || strings.Trim(whole, "0123456789") != "" || strings.Trim(fraction, "0123456789") != "" {
		return text, text == "NaN" && t.Family == schema.Postgres
	}
	fits := len(strings.TrimLeft(whole, "0")) <= t.Precision-t.Scale && len(strings.TrimRight(fraction, "0")) <= t.Scale
	return text, fits || t.Precision == 0
}

func asTime(t *schema.Type, cell any, cut bool) (any, bool) {
	text := db.Text(cell)
	if t.Kind == schema.Time {
		text = "0001-01-01 " + text
	}
	moment, ok := watermark.ParseMoment(text)
	value := moment.Time
	if t.Kind != schema.TimestampTZ {
		value = value.UTC()
	} else if !moment.HasZone && t.Zone != nil {
		value = watermark.InZone(value, t.Zone)
	}
	if cut {
		value = watermark.Truncate(value, Microseconds)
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
		return asText(t, string(value))
	default:
		return db.Text(cell), true
	}
}
