package problem

import (
	"cmp"
	"slices"
)

// Kind sorts hazards.
type Kind string

// The kinds of hazard.
const (
	FullLoad  Kind = "full-load"
	NoIndex   Kind = "no-index"
	DDL       Kind = "ddl"
	Rewind    Kind = "rewind"
	Skip      Kind = "skip"
	Delete    Kind = "delete"
	Narrowing Kind = "narrowing"
	Held      Kind = "held"
	Changed   Kind = "changed"
	Data      Kind = "data"
	Unseen    Kind = "unseen"
	Unfilled  Kind = "unfilled"
	Dirty     Kind = "dirty"
)

// Warns is false for the hazards that are only a matter of cost, or that were asked for.
func (k Kind) Warns() bool { return k != NoIndex && k != DDL && k != Rewind && k != Delete }

// Hazard is something to know before running a plan.
type Hazard struct {
	Kind    Kind
	Message Advice
	// Expected hazards belong in a plan, but give a person nothing to do.
	Expected bool
}

// Hazards are in the order in which they were found.
type Hazards []Hazard

// Add appends a hazard. It takes what Say takes.
func (h *Hazards) Add(kind Kind, format string, args ...any) {
	*h = append(*h, Hazard{Kind: kind, Message: Say(format, args...)})
}

// Note is Add for a hazard that is Expected.
func (h *Hazards) Note(kind Kind, format string, args ...any) {
	*h = append(*h, Hazard{Kind: kind, Message: Say(format, args...), Expected: true})
}

// Warnings are the messages of the hazards that deserve attention in a log.
func (h Hazards) Warnings() []Advice {
	var warnings []Advice
	for _, hazard := range h {
		if hazard.Kind.Warns() && !hazard.Expected {
			warnings = append(warnings, hazard.Message)
		}
	}
	return warnings
}

// Assessment is what a phase has found out about the next load.
type Assessment struct {
	Hazards Hazards
	// Refusal is why no load may run, although the table can be inspected.
	Refusal *Error
}

// Refuse keeps the first reason not to load.
func (a *Assessment) Refuse(reason *Error) { a.Refusal = cmp.Or(a.Refusal, reason) }

// And is the assessment together with that of a later phase.
func (a Assessment) And(later Assessment) Assessment {
	return Assessment{Hazards: slices.Concat(a.Hazards, later.Hazards), Refusal: cmp.Or(a.Refusal, later.Refusal)}
}

// Warnings are what an inspection should say about the next load.
func (a Assessment) Warnings() []Advice {
	warnings := a.Hazards.Warnings()
	if a.Refusal != nil {
		warnings = append(warnings, Say("A run would stop: %s. %s", a.Refusal.Message, a.Refusal.Hint))
	}
	return warnings
}
