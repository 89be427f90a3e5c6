package engine

import (
	"context"

	"tidemark/engine/internal/inspect"
)

// Severity ranks findings.
type Severity string

// The severities. An error stops a run; a warning can lose rows or time.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Finding is something that can go wrong with a load.
type Finding struct {
	Code     string
	Severity Severity
	Message  string
	Hint     string
	// SQL is a statement that mends it, where there is one.
	SQL string
	// MessageAdvice and HintAdvice are the Message and the Hint with their remedies as data.
	MessageAdvice, HintAdvice Advice
	// Common is the Message without the table's own names, for saying it once of many tables. It may be empty.
	Common string
}

// Doctor says whether a table's key and watermark column can be trusted, the gravest finding
// first. It reads the whole source several times, and writes nothing.
func (e *Engine) Doctor(ctx context.Context, table string) ([]Finding, error) {
	findings, err := inspect.Doctor(ctx, e.registry, table)
	return convert(findings, func(f inspect.Finding) Finding {
		return Finding{
			Code: f.Code, Severity: Severity(f.Severity), Message: f.Message.String(), Hint: f.Hint.String(), SQL: f.SQL, Common: f.Common,
			MessageAdvice: adviceOf(f.Message), HintAdvice: adviceOf(f.Hint),
		}
	}), e.explain(err)
}
