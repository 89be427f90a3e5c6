package sqlite

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"tidemark/engine/internal/adapt"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Hasher implements sqlgen.Source.
func (dialect) Hasher(schema.Family, string) sqlgen.Hasher { return hasher{} }

// hasher calls the functions of addHashFunctions, since SQLite has no hash of its own.
type hasher struct{ dialect }

func (hasher) HashesText() bool { return true }

func (hasher) Sum(hash string) string { return "tidemark_sum(" + hash + ")" }

func (h hasher) Hash(values []sqlgen.Hashed) string {
	spellings := sqlgen.Each(values, func(v sqlgen.Hashed) string {
		return fmt.Sprintf("%s(%s, %d, %s)", spellers[v.As], v.Expr, v.Scale, h.Bool(v.Stored))
	})
	return "tidemark_hash(" + h.Concat(sqlgen.CommaSeparated(spellings)...) + ")"
}

// spellers name the function that spells each kind. It takes a value, its Scale, and whether it is Stored.
var spellers = map[schema.Kind]string{
	schema.Bool: "tidemark_bool", schema.Int: "tidemark_int", schema.Decimal: "tidemark_decimal", schema.Float: "tidemark_float",
	schema.Text: "tidemark_text", schema.Binary: "tidemark_binary",
	schema.Date: "tidemark_date", schema.Time: "tidemark_time", schema.Timestamp: "tidemark_timestamp", schema.TimestampTZ: "tidemark_instant",
}

func addHashFunctions(session *sqlite3.Conn) error {
	const pure = sqlite3.DETERMINISTIC | sqlite3.INNOCUOUS
	errs := []error{
		session.CreateFunction("tidemark_hash", 1, pure, func(ctx sqlite3.Context, args ...sqlite3.Value) { ctx.ResultInt64(digest(args[0].RawText())) }),
		session.CreateWindowFunction("tidemark_sum", 1, pure, func() sqlite3.AggregateFunction { return new(wrappingSum) }),
	}
	for kind, name := range spellers {
		errs = append(errs, session.CreateFunction(name, 3, pure, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			if cell := cellOf(args[0]); cell != nil {
				ctx.ResultText(spell(cell, kind, args[1].Int(), args[2].Bool()))
			}
		}))
	}
	return errors.Join(errs...)
}

// wrappingSum overflows, where SQLite's own sum would fail.
type wrappingSum struct{ total int64 }

func (s *wrappingSum) Step(_ sqlite3.Context, args ...sqlite3.Value) { s.total += args[0].Int64() }

func (s *wrappingSum) Value(ctx sqlite3.Context) { ctx.ResultInt64(s.total) }

func digest(bytes []byte) int64 {
	sum := sha256.Sum256(bytes)
	return int64(binary.BigEndian.Uint64(sum[:]) >> (64 - 8*sqlgen.HashBytes))
}

func cellOf(v sqlite3.Value) any {
	switch v.Type() {
	case sqlite3.INTEGER:
		return v.Int64()
	case sqlite3.FLOAT:
		return v.Float()
	case sqlite3.TEXT:
		return v.Text()
	case sqlite3.BLOB:
		return v.Blob([]byte{})
	default:
		return nil
	}
}

// unlike is a spelling that no other database gives, so the row is compared in full.
const unlike = "?"

// spell reads a value as a copy to another database would. A stored value must also have the very
// form that a load writes, since the comparison takes any other for a change.
func spell(cell any, kind schema.Kind, scale int, stored bool) string {
	value, fits := adapt.Cell(&schema.Type{Kind: kind, Precision: math.MaxInt32, Scale: scale}, cell, !stored && scale == adapt.Microseconds)
	if !fits || stored && !asWritten(cell, value, kind) {
		return unlike
	}
	hashed := func(bytes []byte) string { return strconv.FormatInt(digest(bytes), 10) }
	switch value := value.(type) {
	case bool:
		return dialect{}.Bool(value)
	case float64:
		return hashed(binary.BigEndian.AppendUint64(nil, math.Float64bits(value)))
	case []byte:
		return hashed(value)
	case time.Time:
		return spellTime(value, kind)
	case string:
		if kind == schema.Text {
			return hashed([]byte(value))
		}
		if _, isText := cell.(string); isText && stored {
			return value
		}
		whole, fraction, _ := strings.Cut(value, ".")
		return strings.TrimSuffix(whole+"."+(fraction + strings.Repeat("0", scale))[:scale], ".")
	default:
		return db.Text(value)
	}
}

// asWritten reports whether a load would store the value as this cell.
func asWritten(cell, value any, kind schema.Kind) bool {
	_, isBytes := cell.([]byte)
	switch value := value.(type) {
	case time.Time:
		return cell == any(value.Format(db.Layout(kind)))
	case bool:
		return db.Text(cell) == dialect{}.Bool(value)
	default:
		return isBytes == (kind == schema.Binary) && (isBytes || db.Text(cell) == db.Text(value))
	}
}

func spellTime(t time.Time, kind schema.Kind) string {
	switch _, offset := t.Zone(); kind {
	case schema.Date:
		return t.Format(time.DateOnly)
	case schema.Time:
		return fmt.Sprint(t.Format(time.TimeOnly), " ", t.Nanosecond())
	case schema.Timestamp:
		return fmt.Sprint(t.Format(time.DateTime), " ", t.Nanosecond())
	default:
		return fmt.Sprint(t.UTC().Format(time.DateTime), " ", t.Nanosecond(), " ", offset/60)
	}
}
