package main

import (
	"testing"
	"time"
)

func TestADurationFlagNeedsAUnitAndMoreThanZero(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1M": time.Minute, "1d 12h": 36 * time.Hour, "1w": 168 * time.Hour,
		"": 0, "15": 0, "0": 0, "0s": 0, "0d": 0, "-1h": 0,
	} {
		if got, err := positiveDuration(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("positiveDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}
