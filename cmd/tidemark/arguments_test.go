package main

import (
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "2H": 2 * time.Hour, "1d": 24 * time.Hour, "1d 12h": 36 * time.Hour,
		"": 0, "15": 0, "0s": 0, "-1h": 0, "1d5": 0, "1d-1h": 0, "d": 0, "65535d2000000h": 0,
	} {
		if got, err := parseDuration(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("parseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	f.Add("1d 12h30m")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseDuration(text)
		if again, _ := parseDuration(parsed.String()); err == nil && (parsed <= 0 || again != parsed) {
			t.Errorf("%q gave %v, which reads back as %v", text, parsed, again)
		}
	})
}
