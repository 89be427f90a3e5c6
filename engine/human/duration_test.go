package human

import (
	"math"
	"testing"
	"time"
)

var durations = map[string]time.Duration{
	"90s": 90 * time.Second, "250ms": 250 * time.Millisecond, "1.5h": 90 * time.Minute, "2H": 2 * time.Hour,
	"1M": time.Minute, " 1 0 m ": 10 * time.Minute,
	"1d": day, "1W": 7 * day, "1w 2d 12h": 9*day + 12*time.Hour, "1d1w": 8 * day, "1d.5h": day + 30*time.Minute,
	"+30s": 30 * time.Second, "1d+1h": 25 * time.Hour, "1d-0s": day, "1d0": day,
	"0": 0, "0s": 0, "0d": 0,
	"9999w": 9999 * 7 * day, "65535d": 65535 * day, "0000001d": day, "106751d23h47m16.854775807s": math.MaxInt64,
}

func TestParseDurationReadsWeeksDaysAndTheStandardUnits(t *testing.T) {
	for text, want := range durations {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseDurationRefusesWhatIsUnclearNegativeOrTooLong(t *testing.T) {
	for _, text := range []string{
		"", " ", "15", "d", "1d5", "1.5d", "1h1d", "1y", "5 minutes",
		"-1h", "-1d", "1d-1h",
		"106752d", "106751d23h47m16.854775808s", "9999w9999w", "65535d2000000h", "213504d", "99999999999999999999d",
	} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v, want an error", text, got)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseDuration(text)
		if again, _ := ParseDuration(parsed.String()); parsed < 0 || again != parsed {
			t.Errorf("%q gave %v, which reads back as %v", text, parsed, again)
		}
		if standard, invalid := time.ParseDuration(text); invalid == nil && standard >= 0 && parsed != standard {
			t.Errorf("%q gave %v, %v, and the standard library reads %v", text, parsed, err, standard)
		}
	})
}
