package state

import (
	"crypto/rand"
	"strings"
)

// A run's token is random, and begins with the ID of the command that started it. That way the log
// tells which runs belong together without another column, which deployed procedures would not fill.
const (
	commandLength = 8
	tokenLength   = 32
)

// NewCommand makes an ID for the runs of one command.
func NewCommand() string { return strings.ToLower(rand.Text()[:commandLength]) }

// NewToken makes the token of one attempt.
func NewToken(command string) string { return (command + "." + rand.Text())[:tokenLength] }

// commandOf is empty for the token of a script, a procedure or an earlier release.
func commandOf(token string) string {
	if command, _, found := strings.Cut(token, "."); found {
		return command
	}
	return ""
}
