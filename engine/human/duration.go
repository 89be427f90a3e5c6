package human

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var weeksOrDays = regexp.MustCompile(`^(\d+)([wd])`)

// ParseDuration reads what time.ParseDuration does, after any whole weeks and days: 90s, 1.5h,
// 1w 2d 12h. It ignores spaces and letter case, so 1M is a minute. The result may be zero, but
// is never negative.
func ParseDuration(text string) (time.Duration, error) {
	invalid := fmt.Errorf("%q is not a duration such as 90s, 15m, 2h or 1d", text)
	rest := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var total time.Duration
	for match := weeksOrDays.FindStringSubmatch(rest); match != nil; match = weeksOrDays.FindStringSubmatch(rest) {
		unit := day
		if match[2] == "w" {
			unit = 7 * day
		}
		count, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil || count > int64((math.MaxInt64-total)/unit) {
			return 0, invalid
		}
		total += time.Duration(count) * unit
		if rest = rest[len(match[0]):]; rest == "" {
			return total, nil
		}
	}
	more, err := time.ParseDuration(rest)
	if err != nil || more < 0 || more > math.MaxInt64-total {
		return 0, invalid
	}
	return total + more, nil
}

// Duration spells a duration exactly, as ParseDuration reads it and without the zeros: 1d2h, 1h5m.
func Duration(d time.Duration) string {
	var days string
	if d >= day {
		if days, d = fmt.Sprint(int64(d/day), "d"), d%day; d == 0 {
			return days
		}
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return days + strings.Replace(text, "h0m", "h", 1)
}
