package watermark

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/engine/human"
	"tidemark/engine/internal/schema"
)

// Span is a distance along an Axis: a duration, or a number of IDs.
type Span struct {
	Duration time.Duration
	IDs      int64
}

const day = 24 * time.Hour

// maybeMonths matches a number with a lone capital M, which many tools read as months.
var maybeMonths = regexp.MustCompile(`(^|-)\s*\d+\s*M\W*$`)

func refuseMonths(text string) error {
	if maybeMonths.MatchString(text) {
		return fmt.Errorf("%q is ambiguous: write m for minutes, or count months in days, such as 30d", text)
	}
	return nil
}

// ParseSpan reads a whole number as a count of IDs, and anything else as a duration such as 2d12h.
func ParseSpan(text string) (Span, error) {
	if err := refuseMonths(text); err != nil {
		return Span{}, err
	}
	if ids, err := strconv.ParseInt(strings.ReplaceAll(text, " ", ""), 10, 64); err == nil && ids >= 0 {
		return Span{IDs: ids}, nil
	}
	// A span always counts backwards, so a sign could only mislead.
	duration, err := human.ParseDuration(text)
	if err != nil || strings.ContainsAny(text, "+-") {
		return Span{}, fmt.Errorf("%q is neither a duration such as 5m, 2h or 3d, nor a number of IDs", text)
	}
	return Span{Duration: duration}, nil
}

// Suits returns an error if the span is of the wrong sort for the axis.
func (s Span) Suits(a Axis) error {
	switch {
	case a.Dated() && s.IDs != 0:
		return fmt.Errorf("%d needs a unit, such as %[1]dm or %[1]dd, because the watermark is a date or time", s.IDs)
	case !a.Dated() && s.Duration != 0:
		return fmt.Errorf("%s is a duration, but the watermark is an ID and needs a number of IDs", s.Duration)
	default:
		return nil
	}
}

// Typed is a value that a person typed.
type Typed struct {
	Value Value
	// Following is the start of the next day or month, if a whole one was typed.
	Following Value
	// ClockForWatermark says that a step back was counted from the clock, for want of a watermark.
	ClockForWatermark bool
}

var (
	relativePattern  = regexp.MustCompile(`^(now|watermark|)\s*-\s*(.+)$`)
	ambiguousPattern = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)
)

// Read understands an ISO month, date or time, an ID, now, today, yesterday, or a step back: -3d and
// -500 count from the watermark (without one, from the clock), and now-3d from the clock.
func (a Axis) Read(text string, watermark Value, clock time.Time) (Typed, error) {
	if err := refuseMonths(text); err != nil {
		return Typed{}, err
	}
	text = strings.ToLower(strings.Trim(text, " \t\r\n'\""))
	if match := relativePattern.FindStringSubmatch(text); match != nil {
		from := watermark
		if match[1] == "now" || !from.set && match[1] == "" {
			from = a.Now(clock)
		}
		value, err := a.stepBack(from, match[2])
		return Typed{Value: value, ClockForWatermark: !watermark.set && match[1] == ""}, err
	}
	if !a.Dated() {
		return readID(text)
	}
	zone := cmp.Or(a.Zone, clock.Location())
	if a.zoned() {
		zone = cmp.Or(a.Zone, time.UTC)
	}
	switch text {
	case "now":
		return Typed{Value: a.Now(clock)}, nil
	case "today":
		text = clock.In(zone).Format(time.DateOnly)
	case "yesterday":
		text = clock.In(zone).AddDate(0, 0, -1).Format(time.DateOnly)
	}
	return a.readMoment(text, zone)
}

// Readable reports whether a text means something on some axis: that of times, or that of IDs.
func Readable(text string) bool {
	_, asTime := Axis{Type: schema.Type{Kind: schema.Timestamp}}.Read(text, at(time.Now()), time.Now())
	_, asID := Axis{Type: schema.Type{Kind: schema.Int}}.Read(text, numbered(0), time.Now())
	return asTime == nil || asID == nil
}

func (a Axis) stepBack(from Value, text string) (Value, error) {
	span, err := ParseSpan(text)
	if err == nil {
		err = span.Suits(a)
	}
	switch {
	case err != nil:
		return Value{}, err
	case !from.set:
		return Value{}, errors.New("there is no watermark to count back from")
	case a.Dated():
		return inCalendar(from.Add(-span.Duration))
	default:
		return a.Back(from, span), nil
	}
}

func inCalendar(v Value) (Value, error) {
	if year := v.time.Year(); year < 1 || year > 9999 {
		return Value{}, errors.New("that lies outside the years 1 to 9999")
	}
	return v, nil
}

func readID(text string) (Typed, error) {
	digits, hexadecimal := strings.CutPrefix(text, "0x")
	base := 10
	if hexadecimal {
		base = 16
	}
	id, err := strconv.ParseUint(strings.ReplaceAll(digits, "_", ""), base, 64)
	if err != nil || id > math.MaxInt64 {
		return Typed{}, fmt.Errorf("%q is not a whole number, and the watermark is an ID", text)
	}
	return Typed{Value: numbered(int64(id))}, nil
}

func (a Axis) readMoment(text string, zone *time.Location) (Typed, error) {
	moment, ok := ParseMoment(text)
	following := moment.Time.Add(day)
	if month, err := time.Parse("2006-01", text); err == nil {
		moment, ok, following = Moment{Time: month}, true, month.AddDate(0, 1, 0)
	}
	switch {
	case ambiguousPattern.MatchString(text):
		return Typed{}, fmt.Errorf("%q is ambiguous, since the day or the month could come first", text)
	case !ok:
		return Typed{}, fmt.Errorf("%q is not a date or time", text)
	}
	place := func(t time.Time) Value {
		switch {
		case a.zoned() && !moment.HasZone:
			return at(InZone(t, zone))
		case !a.zoned() && moment.HasZone:
			return at(wallClock(t.In(zone)))
		default:
			return at(t)
		}
	}
	value, err := inCalendar(place(moment.Time))
	if moment.HasTime {
		return Typed{Value: value}, err
	}
	return Typed{Value: value, Following: place(following)}, err
}
