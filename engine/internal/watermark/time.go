package watermark

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var isoPattern = regexp.MustCompile(`(?i)^(\d{4})[-/](\d\d?)[-/](\d\d?)` +
	`(?:(?:T|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9})\d*)?)?` +
	// After an offset, Go programs write the zone's name and a reading of their own clock.
	`\s*(?:(Z|UTC)|([+-]\d\d(?::?\d\d){0,2})(?: [A-Z]{3,5})?(?: m=\S+)?)?)?$`)

// Moment is a date or a time as it was written.
type Moment struct {
	// Time is labelled UTC unless the text had a zone.
	Time             time.Time
	HasTime, HasZone bool
}

// ParseMoment reads an ISO 8601 date, with or without a time, seconds and a zone.
func ParseMoment(text string) (Moment, bool) {
	if t, err := time.Parse(time.DateTime, text); err == nil && t.Year() > 0 {
		return Moment{Time: t, HasTime: true}, true
	}
	match := isoPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Moment{}, false
	}
	match[7] = (match[7] + "000000000")[:9]
	var n [8]int
	for i := 1; i < len(n); i++ {
		n[i], _ = strconv.Atoi(match[i])
	}
	zone, ok := parseZone(match[9])
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7], zone)
	// time.Date carries what overflows, so 30 February comes back as another day.
	ok = ok && n[1] > 0 && int(t.Month()) == n[2] && t.Day() == n[3] && t.Hour() == n[4] && t.Minute() == n[5] && t.Second() == n[6]
	return Moment{Time: t, HasTime: match[4] != "", HasZone: match[8]+match[9] != ""}, ok
}

func parseZone(text string) (*time.Location, bool) {
	if text == "" {
		return time.UTC, true
	}
	digits := strings.ReplaceAll(text[1:], ":", "") + "0000"
	hours, _ := strconv.Atoi(digits[:2])
	minutes, _ := strconv.Atoi(digits[2:4])
	seconds, _ := strconv.Atoi(digits[4:6])
	offset := hours*3600 + minutes*60 + seconds
	if text[0] == '-' {
		offset = -offset
	}
	return time.FixedZone("", offset), hours < 16 && minutes < 60 && seconds < 60
}

// Truncate drops the digits of the seconds after the first scale.
func Truncate(t time.Time, scale int) time.Time {
	unit := time.Second
	for range min(scale, 9) {
		unit /= 10
	}
	return t.Add(-time.Duration(t.Nanosecond()) % unit)
}

// wallClock is what a clock in t's zone shows, labelled UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// InZone is the instant at which a clock in the zone shows t.
func InZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

// repeatedSince gives the start of the hour that a zone's clocks show twice, if wall lies in it.
func repeatedSince(wall time.Time, zone *time.Location) (time.Time, bool) {
	_, change := InZone(wall.Add(-3*time.Hour), zone).ZoneBounds()
	if change.IsZero() {
		return wall, false
	}
	start, end := wallClock(change), wallClock(change.Add(-time.Nanosecond))
	return start, !wall.Before(start) && !wall.After(end)
}

// Shift is how far a zone's clocks move in the year around now; zero without summer time.
func Shift(zone *time.Location, now time.Time) time.Duration {
	january, july := offsets(zone, now)
	return (july - january).Abs()
}

// StandardOffset is a zone's offset from UTC outside summer time.
func StandardOffset(zone *time.Location, now time.Time) time.Duration {
	january, july := offsets(zone, now)
	return min(january, july)
}

func offsets(zone *time.Location, now time.Time) (january, july time.Duration) {
	in := func(month time.Month) time.Duration {
		_, seconds := time.Date(now.Year(), month, 15, 0, 0, 0, 0, zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	return in(time.January), in(time.July)
}
