package human

import "github.com/dustin/go-humanize/english"

// Plural writes a count with its noun, as in "1 row" and "1,200 rows".
func Plural[N int | int64](count N, noun string) string { return english.Plural(int(count), noun, "") }
