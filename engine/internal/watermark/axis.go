// Package watermark reads, writes and moves watermark values without losing a digit.
package watermark

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database.

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// Value is a point on an Axis. The zero Value is none: before every row.
type Value struct {
	set bool
	id  int64
	// time is an instant in UTC, or for a column without a zone its wall clock labelled UTC.
	time time.Time
}

// IsSet reports whether v is a value rather than none.
func (v Value) IsSet() bool { return v.set }

// Compare orders two values of one Axis, none first.
func (v Value) Compare(other Value) int {
	switch {
	case v.set && other.set:
		return cmp.Or(cmp.Compare(v.id, other.id), v.time.Compare(other.time))
	case v.set:
		return 1
	case other.set:
		return -1
	default:
		return 0
	}
}

// After reports whether v is later than other.
func (v Value) After(other Value) bool { return v.Compare(other) > 0 }

// Sub is the time from other to v.
func (v Value) Sub(other Value) time.Duration { return v.time.Sub(other.time) }

// Add moves a time.
func (v Value) Add(d time.Duration) Value { return at(v.time.Add(d)) }

// Max returns the later value.
func Max(a, b Value) Value {
	if a.After(b) {
		return a
	}
	return b
}

// Min returns the earlier value.
func Min(a, b Value) Value {
	if a.After(b) {
		return b
	}
	return a
}

func at(t time.Time) Value { return Value{set: true, time: t.UTC()} }

func numbered(id int64) Value { return Value{set: true, id: id} }

// Axis is the values of one watermark column.
type Axis struct {
	Type schema.Type
	// Zone is the zone of a column that has none; nil means that of the server's clock.
	Zone *time.Location
}

// Dated reports whether the values are times rather than IDs.
func (a Axis) Dated() bool { return a.Type.Kind.Dated() }

func (a Axis) zoned() bool { return a.Type.Kind == schema.TimestampTZ }

// Parse reads a value that a database or Text produced. Empty text is none.
func (a Axis) Parse(text string) (Value, error) {
	if text == "" {
		return Value{}, nil
	}
	if a.Dated() {
		if moment, ok := ParseMoment(text); ok {
			return at(moment.Time), nil
		}
		return Value{}, fmt.Errorf("%q is not an ISO date or time", text)
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return Value{}, fmt.Errorf("%q is not a whole number of at most 64 bits", text)
	}
	return numbered(id), nil
}

// Text spells a value with the digits that the column has; none is empty.
func (a Axis) Text(v Value) string {
	switch {
	case !v.set:
		return ""
	case !a.Dated():
		return strconv.FormatInt(v.id, 10)
	case a.Type.Kind == schema.Date:
		return v.time.Format(db.DateLayout)
	case a.zoned():
		return Truncate(v.time, a.Type.Scale).Format(db.TimestampTZLayout)
	default:
		return Truncate(v.time, a.Type.Scale).Format(db.TimestampLayout)
	}
}

// Floor steps back to a value that the column holds as it is. Two T-SQL types round up otherwise.
func (a Axis) Floor(v Value) Value {
	switch {
	case a.Type.Family != schema.TSQL:
		return v
	case a.Type.Base == "datetime":
		return at(v.time.Truncate(10 * time.Millisecond))
	case a.Type.Base == "smalldatetime":
		return at(v.time.Truncate(time.Minute))
	default:
		return v
	}
}

// Now is the server's clock as the column would hold it; none for IDs.
func (a Axis) Now(clock time.Time) Value {
	switch {
	case !a.Dated():
		return Value{}
	case a.zoned():
		return at(clock)
	default:
		return at(wallClock(clock.In(cmp.Or(a.Zone, clock.Location()))))
	}
}

// ClockSkew is how far ahead of the source's clock a value may be without counting as future.
const ClockSkew = time.Minute

// InFuture reports whether a time is further ahead of the server's clock than skew can explain.
func (a Axis) InFuture(v Value, clock time.Time) bool {
	return a.Dated() && v.After(a.Now(clock).Add(ClockSkew))
}

// Back steps back by the look-back. Inside the hour that autumn repeats, it starts from the
// beginning of that hour, since rows of its second pass carry earlier times.
func (a Axis) Back(v Value, lookback Span) Value {
	switch {
	case !v.set:
		return v
	case !a.Dated():
		return numbered(max(v.id, math.MinInt64+lookback.IDs) - lookback.IDs)
	case a.Zone != nil && !a.zoned():
		if start, repeated := repeatedSince(v.time, a.Zone); repeated {
			v = at(start)
		}
	}
	return v.Add(-lookback.Duration)
}

// Within returns none for a value outside the column's extremes, which can bound nothing.
func (a Axis) Within(v Value, lowest, highest string) Value {
	// An extreme that cannot be read, such as infinity, is none and rules nothing out.
	low, _ := a.Parse(lowest)
	high, _ := a.Parse(highest)
	if _, err := inCalendar(v); err != nil || low.After(v) || high.set && v.After(high) {
		return Value{}
	}
	return v
}

// Describe is the Text of a watermark, for a sentence.
func Describe(text string) string { return cmp.Or(text, "the beginning") }

// Origin is what a hand-made control table holds before the first load.
func (a Axis) Origin() Value {
	if a.Dated() {
		return at(time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC))
	}
	return numbered(0)
}

// Pattern is a GLOB pattern for the times that are spelt as this one is: with the same separator,
// the same number of digits and the same zone.
func Pattern(spelled string) string {
	zone := len(spelled)
	if i := strings.IndexAny(spelled[min(len(db.DateLayout), zone):], "+-"); i >= 0 {
		zone = len(db.DateLayout) + i
	}
	anyDigit := func(r rune) rune {
		if r >= '0' && r <= '9' {
			return '?'
		}
		return r
	}
	return strings.Map(anyDigit, spelled[:zone]) + spelled[zone:]
}
