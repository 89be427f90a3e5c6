package watermark

import (
	"math"
	"strings"
	"testing"
	"time"

	"tidemark/engine/internal/schema"
)

func axisOf(kind schema.Kind, zone string) Axis {
	a := Axis{Type: schema.Type{Kind: kind, Scale: 6}}
	if zone != "" {
		a.Zone, _ = time.LoadLocation(zone)
	}
	return a
}

func parsed(t testing.TB, a Axis, text string) Value {
	t.Helper()
	v, err := a.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

var moments = []struct {
	text, utc        string
	hasTime, hasZone bool
}{
	{"2026-02-01", "2026-02-01T00:00:00Z", false, false},
	{" 2026/2/1 ", "2026-02-01T00:00:00Z", false, false},
	{"2024-02-29 9:05", "2024-02-29T09:05:00Z", true, false},
	{"2026-02-01 14:30:15.1234567", "2026-02-01T14:30:15.1234567Z", true, false},
	{"2026-02-01t14:30:15,5z", "2026-02-01T14:30:15.5Z", true, true},
	{"2026-02-01T14:30:15.9999999999", "2026-02-01T14:30:15.999999999Z", true, false},
	{"2026-02-01 14:30 UTC", "2026-02-01T14:30:00Z", true, true},
	{"2026-02-01 00:30:00 +05:45", "2026-01-31T18:45:00Z", true, true},
	{"2026-02-01 23:00:00-03", "2026-02-02T02:00:00Z", true, true},
	{"2026-02-01 12:00:00-0330", "2026-02-01T15:30:00Z", true, true},
	{"1900-01-01 00:00:00-00:36:45", "1900-01-01T00:36:45Z", true, true},
	{"0001-01-01", "0001-01-01T00:00:00Z", false, false},
	{"9999-12-31 23:59:59.999999", "9999-12-31T23:59:59.999999Z", true, false},
}

func TestParseMomentReadsEverySpelling(t *testing.T) {
	for _, want := range moments {
		got, ok := ParseMoment(want.text)
		if !ok || got.Time.UTC().Format(time.RFC3339Nano) != want.utc || got.HasTime != want.hasTime || got.HasZone != want.hasZone {
			t.Errorf("ParseMoment(%q) = %+v, %t; want %+v", want.text, got, ok, want)
		}
	}
}

func TestParseMomentRefusesWhatIsNoMoment(t *testing.T) {
	for _, text := range []string{
		"", "infinity", "20260201", "01/02/2026", "2026-02-30", "2025-02-29", "2026-13-01", "2026-00-10", "0000-01-01", "0000-01-01 00:00:00",
		"2026-02-01 24:00", "2026-02-01 10:60", "2026-02-01 10:00:60", "2026-02-01 10", "2026-02-01Z", "2026-02-01 10:00+16:00",
		"2026-02-01 10:00+01:60", "2026-02-01 10:00 PM", "0044-03-15 12:00:00 BC",
	} {
		if got, ok := ParseMoment(text); ok {
			t.Errorf("ParseMoment(%q) = %v", text, got.Time)
		}
	}
}

func FuzzParseMoment(f *testing.F) {
	for _, m := range moments {
		f.Add(m.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		moment, ok := ParseMoment(text)
		if !ok {
			return
		}
		respelt := moment.Time.Format("2006-01-02T15:04:05.999999999-07:00:00")
		// The standard library loses the sign of an offset of under a minute.
		if _, offset := moment.Time.Zone(); offset >= 0 || offset <= -60 {
			if again, ok := ParseMoment(respelt); !ok || !again.Time.Equal(moment.Time) {
				t.Errorf("%q reads as %s, and that as %v", text, respelt, again.Time)
			}
		}
		if standard, err := time.Parse(time.RFC3339Nano, text); err == nil && !standard.Equal(moment.Time) {
			t.Errorf("%q reads as %v, and by RFC 3339 as %v", text, moment.Time, standard)
		}
	})
}

var spans = map[string]Span{
	"0": {}, "1000": {IDs: 1000}, "1 000": {IDs: 1000}, "5m": {Duration: 5 * time.Minute}, "1.5h": {Duration: 90 * time.Minute},
	"250ms": {Duration: 250 * time.Millisecond}, "3D": {Duration: 3 * day}, "2d 12h": {Duration: 60 * time.Hour}, "1w1d": {Duration: 8 * day},
	"+5": {IDs: 5}, "0m": {}, "1H30M": {Duration: 90 * time.Minute}, "10000d": {Duration: 10000 * day},
}

func TestParseSpan(t *testing.T) {
	for text, want := range spans {
		if got, err := ParseSpan(text); err != nil || got != want {
			t.Errorf("ParseSpan(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"", " ", "-5", "-5m", "5 minutes", "1.5", "1.5d", "d", "2d5", "1y", "1M", " 1 M", "+1M", "+5m", "-0s", "9999w9999w", "9223372036854775808"} {
		if got, err := ParseSpan(text); err == nil {
			t.Errorf("ParseSpan(%q) = %+v", text, got)
		}
	}
}

func FuzzParseSpan(f *testing.F) {
	for text := range spans {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		span, err := ParseSpan(text)
		if span.Duration < 0 || span.IDs < 0 || span.Duration != 0 && span.IDs != 0 {
			t.Errorf("%q reads as %+v", text, span)
		}
		if standard, invalid := time.ParseDuration(text); err == nil && invalid == nil && span.Duration != standard {
			t.Errorf("%q reads as %v, and in the standard library as %v", text, span.Duration, standard)
		}
	})
}

var (
	// clock is early on 1 July at the server, when it is still 30 June in UTC.
	clock = time.Date(2026, time.July, 1, 1, 0, 0, 0, time.FixedZone("server", 2*60*60))

	ids, dates     = axisOf(schema.Int, ""), axisOf(schema.Date, "")
	walls, lisbon  = axisOf(schema.Timestamp, ""), axisOf(schema.Timestamp, "Europe/Lisbon")
	instants, york = axisOf(schema.TimestampTZ, ""), axisOf(schema.TimestampTZ, "America/New_York")
)

var typings = []struct {
	axis                             Axis
	watermark, text, want, following string
}{
	{ids, "", "5_000", "5000", ""},
	{ids, "", "0x00000000000007D1", "2001", ""},
	{ids, "900", "-500", "400", ""},
	{dates, "2026-03-10", "watermark - 1w", "2026-03-03", ""},
	{walls, "", "'2026-02-01'", "2026-02-01 00:00:00", "2026-02-02 00:00:00"},
	{walls, "", "2026-12", "2026-12-01 00:00:00", "2027-01-01 00:00:00"},
	{walls, "", "2026-02-01T14:30Z", "2026-02-01 16:30:00", ""},
	{walls, "", "NOW", "2026-07-01 01:00:00", ""},
	{walls, "", "today", "2026-07-01 00:00:00", "2026-07-02 00:00:00"},
	{walls, "2026-03-10 08:00:00", "-3d", "2026-03-07 08:00:00", ""},
	{walls, "2026-03-10 08:00:00", "now-3d", "2026-06-28 01:00:00", ""},
	{walls, "", "-3d", "2026-06-28 01:00:00", ""},
	{lisbon, "", "now", "2026-07-01 00:00:00", ""},
	{lisbon, "", "2026-07-01 12:00Z", "2026-07-01 13:00:00", ""},
	{instants, "", "yesterday", "2026-06-29 00:00:00+00:00", "2026-06-30 00:00:00+00:00"},
	{instants, "", "2026-02-01 14:30+01", "2026-02-01 13:30:00+00:00", ""},
	// This day has 23 hours.
	{york, "", "2026-03-08", "2026-03-08 05:00:00+00:00", "2026-03-09 04:00:00+00:00"},
}

func TestReadUnderstandsWhatPeopleType(t *testing.T) {
	for _, c := range typings {
		got, err := c.axis.Read(c.text, parsed(t, c.axis, c.watermark), clock)
		if value, following := c.axis.Text(got.Value), c.axis.Text(got.Following); err != nil || value != c.want || following != c.following {
			t.Errorf("Read(%q) = %q up to %q, %v; want %q up to %q", c.text, value, following, err, c.want, c.following)
		}
	}
}

func TestReadSaysWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		axis                  Axis
		watermark, text, want string
	}{
		{ids, "", "2026-02-01", "whole number"},
		{ids, "", "9223372036854775808", "whole number"},
		{ids, "", "-500", "no watermark"},
		{ids, "900", "-3d", "number of IDs"},
		{walls, "", "01/02/2026", "ambiguous"},
		{walls, "", "2026-02-30", "not a date"},
		{walls, "", "watermark-3d", "no watermark"},
		{walls, "2026-03-10", "-3", "needs a unit"},
		{walls, "2026-03-10", "now-1M", "months"},
		{walls, "0001-01-02", "-3d", "outside the years"},
		{instants, "", "9999-12-31 23:00-05:00", "outside the years"},
	} {
		if got, err := c.axis.Read(c.text, parsed(t, c.axis, c.watermark), clock); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Read(%q) = %q, %v; want an error with %q", c.text, c.axis.Text(got.Value), err, c.want)
		}
	}
}

// Whatever Read accepts may become the stored watermark, so it must survive being stored.
func FuzzRead(f *testing.F) {
	for _, c := range typings {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, a := range []Axis{ids, dates, walls, lisbon, instants, york} {
			typed, err := a.Read(text, a.Origin(), clock)
			if err != nil {
				continue
			}
			stored := a.Text(typed.Value)
			if again := parsed(t, a, stored); !again.IsSet() || again.After(typed.Value) || a.Text(again) != stored {
				t.Errorf("%q is stored as %q, which reads back as %q", text, stored, a.Text(again))
			}
		}
	})
}

func TestBackStartsFromTheBeginningOfARepeatedHour(t *testing.T) {
	for _, c := range []struct {
		axis            Axis
		watermark, want string
	}{
		{lisbon, "2025-10-26 00:59:59", "2025-10-26 00:54:59"},
		{lisbon, "2025-10-26 01:00:00", "2025-10-26 00:55:00"},
		{lisbon, "2025-10-26 01:59:59.999999", "2025-10-26 00:55:00"},
		{lisbon, "2025-10-26 02:00:00", "2025-10-26 01:55:00"},
		// Spring skips an hour, and repeats none.
		{lisbon, "2025-03-30 00:30:00", "2025-03-30 00:25:00"},
		{lisbon, "2025-03-30 02:30:00", "2025-03-30 02:25:00"},
		{axisOf(schema.Timestamp, "America/New_York"), "2025-11-02 01:40:00", "2025-11-02 00:55:00"},
		{axisOf(schema.Timestamp, "Australia/Lord_Howe"), "2025-04-06 01:50:00", "2025-04-06 01:25:00"},
		{axisOf(schema.Timestamp, "America/Santiago"), "2025-04-05 23:30:00", "2025-04-05 22:55:00"},
		{axisOf(schema.Timestamp, "Asia/Tokyo"), "2025-10-26 01:30:00", "2025-10-26 01:25:00"},
		{walls, "2025-10-26 01:30:00", "2025-10-26 01:25:00"},
		{york, "2025-11-02 01:40:00+00:00", "2025-11-02 01:35:00+00:00"},
		{lisbon, "", ""},
	} {
		if got := c.axis.Text(c.axis.Back(parsed(t, c.axis, c.watermark), Span{Duration: 5 * time.Minute})); got != c.want {
			t.Errorf("in %v, five minutes back from %s is %s, want %s", c.axis.Zone, c.watermark, got, c.want)
		}
	}
}

func TestBackDoesNotWrapAround(t *testing.T) {
	if got := ids.Back(numbered(math.MinInt64+5), Span{IDs: 1000}); got != numbered(math.MinInt64) {
		t.Errorf("got %s", ids.Text(got))
	}
}
