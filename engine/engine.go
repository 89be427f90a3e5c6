package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

const defaultLockTimeout = 15 * time.Second

// Engine works on one profile. It connects on first use and is safe for concurrent use.
type Engine struct {
	profile Profile
	options Options
	target  *pool
	sources []*pool
	turns   turns
	// pauses are the waits before each retry of a run.
	pauses []time.Duration
}

// Options are optional hooks of an Engine.
type Options struct {
	// Trace receives each statement of a plan or a look after it ends, from the goroutine that sent it.
	Trace func(Sent)
	// Prompt shows a sign-in instruction, such as a device code. Nil writes to standard error.
	Prompt func(message string)
}

// Sent is a statement that went to a database, with its values written in.
type Sent struct {
	At      time.Time
	Elapsed time.Duration
	SQL     string
	Error   string
}

// Open checks a profile and its tables, and connects to nothing yet.
func Open(p Profile, o Options) (*Engine, error) {
	p.LockTimeout = cmp.Or(p.LockTimeout, defaultLockTimeout)
	if err := p.validate(); err != nil {
		return nil, err
	}
	e := &Engine{profile: p, options: o, turns: newTurns(p.Tables)}
	e.pauses = []time.Duration{250 * time.Millisecond, time.Second, 4 * time.Second, 10 * time.Second, 15 * time.Second}
	var err error
	if e.target, err = e.newPool(Source{Connection: p.Connection}, p.ReadOnly); err != nil {
		return nil, err
	}
	for _, source := range p.Sources {
		pool, err := e.newPool(source, true)
		if err != nil {
			return nil, err
		}
		e.sources = append(e.sources, pool)
	}
	return e, nil
}

// Close closes the idle connections, and each of the others when its call returns.
func (e *Engine) Close() error {
	var errs []error
	for _, p := range e.pools() {
		errs = append(errs, p.close())
	}
	return errors.Join(errs...)
}

// Parallelism is how many of the wanted loads the profile's platform can run at once.
func (e *Engine) Parallelism(wanted int) int {
	if e.target.dialect(e.profile.Connection.Driver).Traits().SingleWriter {
		return 1
	}
	return max(1, wanted)
}

func (e *Engine) pools() []*pool { return append([]*pool{e.target}, e.sources...) }

func (e *Engine) table(name string) (Table, error) {
	tables := e.profile.Tables
	if i := schema.Find(tables, name, func(t Table) string { return t.Name }); i >= 0 {
		return tables[i], nil
	}
	var names []string
	for _, t := range tables {
		names = append(names, t.Name)
	}
	return Table{}, misuse("the profile %s has no table named %q", e.profile.Name, name).
		hint("%s", choices(name, names, "Register it with `tidemark table add`."))
}

// source finds the pool of a table's From.
func (e *Engine) source(from string) (*pool, error) {
	if from == "" {
		return e.target, nil
	}
	if i := schema.Find(e.sources, from, func(p *pool) string { return p.source.Name }); i >= 0 {
		return e.sources[i], nil
	}
	return nil, misuse("the profile %s has no source named %q", e.profile.Name, from).in("from").
		hint("Add it under the profile's `sources`, or keep the table from this profile with `profiles`.")
}

func (e *Engine) newPool(source Source, readOnly bool) (*pool, error) {
	config := source.Connection.config()
	config.ReadOnly, config.LockTimeout, config.Prompt = readOnly, e.profile.LockTimeout, e.options.Prompt
	connector, err := newConnector(config)
	if err != nil {
		return nil, describe(err, []string{config.Password})
	}
	return &pool{source: source, connector: connector, wrap: func(c db.Conn) db.Conn { return c }}, nil
}

// choices suggests the name that was probably meant, or lists a few.
func choices(wanted string, names []string, otherwise string) string {
	const listed = 12
	if len(names) == 0 {
		return otherwise
	}
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(wanted))
	}
	switch nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) }); {
	case distance(nearest) <= min(2, len(wanted)/3):
		return "Did you mean " + nearest + "?"
	case len(names) > listed:
		return otherwise
	default:
		return "The choices are " + strings.Join(names, ", ") + "."
	}
}
