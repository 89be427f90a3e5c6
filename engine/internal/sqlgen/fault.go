package sqlgen

import (
	"regexp"
	"slices"
	"strings"
)

// FaultCode names the reason for which a guard stops a run.
type FaultCode string

// The reasons.
const (
	Busy            FaultCode = "busy"
	Stale           FaultCode = "stale"
	Overtaken       FaultCode = "overtaken"
	NullKey         FaultCode = "null-key"
	KeyCollision    FaultCode = "twin-keys"
	Overflow        FaultCode = "misfit"
	NullValue       FaultCode = "null-value"
	Unfilled        FaultCode = "unfilled"
	TargetDuplicate FaultCode = "target-duplicate"
	MassDelete      FaultCode = "mass-delete"
	FailedCheck     FaultCode = "check"
	TooManyRejects  FaultCode = "max-rejects"
	Orphan          FaultCode = "orphan"
	Conflict        FaultCode = "conflict"
)

// BlamesRows reports whether the fault is that of single rows, without which the others could be loaded.
func (c FaultCode) BlamesRows() bool {
	return slices.Contains([]FaultCode{NullKey, Overflow, NullValue, Unfilled, FailedCheck, TooManyRejects, Orphan}, c)
}

var faultPattern = regexp.MustCompile(`(?s)tidemark/([a-z-]+): <<(.*)>>`)

// ParseFault finds a guard's message in the error that the server wrapped around it.
func ParseFault(serverMessage string) (code FaultCode, message string, ok bool) {
	match := faultPattern.FindStringSubmatch(serverMessage)
	if match == nil {
		return "", "", false
	}
	// SQLite quotes the text as a literal.
	return FaultCode(match[1]), strings.ReplaceAll(match[2], "''", "'"), true
}

// FaultText is a guard's message as SQL. Each %s in format takes one of the text expressions.
func FaultText(d Dialect, code FaultCode, format string, texts ...string) string {
	var parts []string
	for i, piece := range strings.SplitN("tidemark/"+string(code)+": <<"+format+">>", "%s", len(texts)+1) {
		if i > 0 {
			parts = append(parts, texts[i-1])
		}
		parts = append(parts, d.Literal(piece))
	}
	return d.Concat(parts...)
}

// StopIf is a guard that fails with a message if any of the conditions holds.
func StopIf(d Dialect, name string, code FaultCode, message string, conditions ...string) string {
	return d.Guard(name, "SELECT "+FaultText(d, code, message)+" AS fault\nWHERE "+strings.Join(NonEmpty(conditions), "\n   OR "))
}
