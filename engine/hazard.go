package engine

import "fmt"

// HazardKind sorts hazards.
type HazardKind string

// The kinds of hazard.
const (
	HazardFullLoad  HazardKind = "full-load"
	HazardNoIndex   HazardKind = "no-index"
	HazardDDL       HazardKind = "ddl"
	HazardRewind    HazardKind = "rewind"
	HazardSkip      HazardKind = "skip"
	HazardDelete    HazardKind = "delete"
	HazardNarrowing HazardKind = "narrowing"
	HazardHeld      HazardKind = "held"
	HazardChanged   HazardKind = "changed"
	HazardData      HazardKind = "data"
)

// Hazard is something to know before running a plan.
type Hazard struct {
	Kind    HazardKind
	Message string
}

func hazard(kind HazardKind, format string, args ...any) Hazard {
	return Hazard{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// warningsOf leaves out the hazards that are only a matter of cost, or that were asked for.
func warningsOf(hazards []Hazard) []string {
	var warnings []string
	for _, h := range hazards {
		switch h.Kind {
		case HazardNoIndex, HazardDDL, HazardRewind, HazardDelete:
		default:
			warnings = append(warnings, h.Message)
		}
	}
	return warnings
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
