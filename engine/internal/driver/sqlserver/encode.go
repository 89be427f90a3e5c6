package sqlserver

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// encoder gives a cell that is not NULL the one form that the driver copies faithfully. It refuses
// a value that the driver would wrap, round, cut or panic on.
type encoder func(cell any) (any, error)

func encoderFor(t schema.Type, utf8Database bool) encoder {
	switch t.Kind {
	case schema.Bool:
		return checked(func(bool) error { return nil })
	case schema.Int:
		return checked(func(n int64) error { return checkInt(n, t.Bits) })
	case schema.Float:
		return checked(func(f float64) error { return checkFloat(f, t.Bits) })
	case schema.Decimal:
		return decimalEncoder(t)
	case schema.Text, schema.JSON:
		return textEncoder(t, utf8Database)
	case schema.Binary, schema.RowVersion:
		return func(cell any) (any, error) { return encodeBytes(cell, t.Length) }
	case schema.UUID:
		return encodeGUID
	case schema.TimestampTZ:
		return func(cell any) (any, error) { return encodeInstant(cell, t) }
	case schema.Date, schema.Time, schema.Timestamp:
		return checked(func(v time.Time) error { return checkTime(v, t) })
	default:
		// xml comes as text and CLR types as bytes, which is how the driver sends them.
		return func(cell any) (any, error) { return cell, nil }
	}
}

// checked makes an encoder that passes on the cells of one Go type.
func checked[T any](check func(T) error) encoder {
	return func(cell any) (any, error) {
		value, ok := cell.(T)
		if !ok {
			return nil, wrongKind(cell)
		}
		return cell, check(value)
	}
}

func wrongKind(cell any) error { return fmt.Errorf("it is of another kind (%T)", cell) }

func outOfRange(value any) error { return fmt.Errorf("%v is out of range", value) }

func tooPrecise(value any) error { return fmt.Errorf("%v would be rounded", value) }

func checkInt(n int64, bits int) error {
	low, high := int64(-1)<<(bits-1), int64(math.MaxInt64)>>(64-bits)
	if bits == 8 {
		low, high = 0, math.MaxUint8
	}
	if n < low || n > high {
		return outOfRange(n)
	}
	return nil
}

func checkFloat(f float64, bits int) error {
	switch {
	case math.IsNaN(f), math.IsInf(f, 0), bits == 32 && math.IsInf(float64(float32(f)), 0):
		return outOfRange(f)
	case bits != 32, float64(float32(f)) == f:
		return nil
	// A real that travelled as its shortest text, such as 0.1, is still that real.
	case strconv.FormatFloat(f, 'g', -1, 32) == strconv.FormatFloat(f, 'g', -1, 64):
		return nil
	default:
		return tooPrecise(f)
	}
}

// moneyBits are the widths of the integers in which the money types count ten-thousandths.
var moneyBits = map[string]int{"money": 64, "smallmoney": 32}

// decimalEncoder sends text, since the driver does not scale integers and rounds floats.
func decimalEncoder(t schema.Type) encoder {
	bits := moneyBits[t.Base]
	if bits > 0 {
		t.Precision, t.Scale = 19, 4
	}
	return func(cell any) (any, error) {
		text := db.Text(cell)
		sign, whole, fraction, err := splitDecimal(text)
		switch {
		case err != nil:
			return nil, err
		case len(fraction) > t.Scale:
			return nil, tooPrecise(text)
		case len(whole) > t.Precision-t.Scale:
			return nil, outOfRange(text)
		}
		fraction += strings.Repeat("0", t.Scale-len(fraction))
		if bits > 0 {
			if _, err := strconv.ParseInt(sign+whole+fraction, 10, bits); err != nil {
				return nil, outOfRange(text)
			}
		}
		if whole == "" {
			whole = "0"
		}
		return strings.TrimSuffix(sign+whole+"."+fraction, "."), nil
	}
}

// splitDecimal gives a number's digits without the zeros at either end.
func splitDecimal(text string) (sign, whole, fraction string, err error) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ = strings.Cut(digits, ".")
	if whole == "" || !allDigits(whole) || !allDigits(fraction) {
		number, err := decimal.NewFromString(text)
		// No type comes near this exponent, and spelling out a far greater one would fill the memory.
		if err != nil || max(number.Exponent(), -number.Exponent()) > 1000 {
			return "", "", "", fmt.Errorf("%.40q is not a number that it can hold", text)
		}
		return splitDecimal(number.String())
	}
	if negative {
		sign = "-"
	}
	return sign, strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0"), nil
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func textEncoder(t schema.Type, utf8Database bool) encoder {
	narrow := t.Base == "char" || t.Base == "varchar" || t.Base == "text"
	codePage := narrow && !utf8Database && !strings.HasSuffix(strings.ToUpper(t.Collation), "_UTF8")
	return checked(func(text string) error {
		switch {
		case !utf8.ValidString(text):
			return errors.New("it is not valid UTF-8")
		case codePage && utf8.RuneCountInString(text) != len(text):
			return errors.New("only ASCII can be copied into a column with a code page")
		case t.Length == 0 || len(text) <= t.Length:
			return nil
		case narrow:
			return fmt.Errorf("it is %d bytes long", len(text))
		}
		units := 0
		for _, r := range text {
			units += utf16.RuneLen(r)
		}
		if units > t.Length {
			return fmt.Errorf("it is %d characters long", units)
		}
		return nil
	})
}

func encodeBytes(cell any, length int) (any, error) {
	switch bytes, ok := cell.([]byte); {
	case !ok:
		return nil, wrongKind(cell)
	case length > 0 && len(bytes) > length:
		return nil, fmt.Errorf("it is %d bytes long", len(bytes))
	case bytes == nil:
		return []byte{}, nil // the driver would send NULL
	default:
		return cell, nil
	}
}

func encodeGUID(cell any) (any, error) {
	id, err := uuid.Parse(db.Text(cell))
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a UUID", db.Text(cell))
	}
	wire := swapGUID(id)
	return wire[:], nil
}

func encodeInstant(cell any, t schema.Type) (any, error) {
	instant, ok := cell.(time.Time)
	if !ok {
		return nil, wrongKind(cell)
	}
	// An offset that the type cannot hold, such as a local mean time, gives way to UTC.
	if _, offset := instant.Zone(); offset%60 != 0 || max(offset, -offset) > 14*3600 {
		instant = instant.UTC()
	}
	if err := checkTime(instant.UTC(), t); err != nil {
		return nil, err
	}
	return instant, checkTime(instant, t)
}

// checkTime judges the wall clock, which is what the driver stores.
func checkTime(v time.Time, t schema.Type) error {
	year, nanos := v.Year(), v.Nanosecond()
	inRange, exact := year >= 1 && year <= 9999, nanos%int(math.Pow10(9-t.Scale)) == 0
	switch t.Base {
	case "date":
		exact = v.Hour()+v.Minute()+v.Second()+nanos == 0
	case "datetime":
		// Its ticks of 1/300 s are written as milliseconds that end in 0, 3 or 7.
		last := nanos % 1e7
		inRange, exact = inRange && year >= 1753, last == 0 || last == 3e6 || last == 7e6
	case "smalldatetime":
		day := v.Format(db.DateLayout)
		inRange, exact = inRange && day >= "1900-01-01" && day <= "2079-06-06", v.Second()+nanos == 0
	}
	switch {
	case !inRange:
		return outOfRange(v.Format(db.TimestampLayout))
	case !exact && t.Kind == schema.Time:
		return tooPrecise(v.Format(db.TimeLayout))
	case !exact:
		return tooPrecise(v.Format(db.TimestampLayout))
	default:
		return nil
	}
}
