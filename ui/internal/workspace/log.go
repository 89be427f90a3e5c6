package workspace

import (
	"slices"
	"strings"
	"sync"

	"tidemark/engine"
)

// LogSize is how many statements the log keeps.
const LogSize = 500

const longestStatement = 32 << 10

// Log keeps what engines report from their own goroutines: statements, and sign-in instructions.
type Log struct {
	mu      sync.Mutex
	entries []Entry
	prompt  string
}

// Entry is a statement, and the profile that it went to.
type Entry struct {
	engine.Sent
	Profile string
}

// Hooks are the options that make an engine report here.
func (l *Log) Hooks(profile string) engine.Options {
	return engine.Options{
		Trace:  func(sent engine.Sent) { l.add(Entry{Sent: sent, Profile: profile}) },
		Prompt: l.SetPrompt,
	}
}

func (l *Log) add(e Entry) {
	if len(e.SQL) > longestStatement {
		e.SQL = strings.ToValidUTF8(e.SQL[:longestStatement], "") + "\n-- the log keeps only the start of this statement"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entries) == LogSize {
		l.entries = l.entries[1:]
	}
	l.entries = append(l.entries, e)
	l.prompt = "" // a server has answered, so the sign-in is over
}

// Entries returns the statements, oldest first.
func (l *Log) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// SetPrompt shows a sign-in instruction; an empty one hides it.
func (l *Log) SetPrompt(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.prompt = message
}

// Prompt is the sign-in instruction that waits for the user, if any.
func (l *Log) Prompt() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.prompt
}
