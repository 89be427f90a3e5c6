// Package hush keeps Bubble Tea from asking the terminal for its background colour at start-up,
// which stalls every command for five seconds on a terminal that does not answer.
//
// Go initialises the packages that are ready in the order of their paths. This one needs only
// syscall and sorts before time, so it runs before os and everything that imports os.
package hush

import "syscall"

var original, wasSet = syscall.Getenv("TERM")

func init() {
	// The worst that a failure here or in Restore can cause is a slow start or a plain screen.
	_ = syscall.Setenv("TERM", "dumb")
}

// Restore puts TERM back. Call it first thing in main.
func Restore() {
	if wasSet {
		_ = syscall.Setenv("TERM", original)
	} else {
		_ = syscall.Unsetenv("TERM")
	}
}
