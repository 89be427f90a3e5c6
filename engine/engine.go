package engine

import (
	"context"
	"errors"
	"time"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/execute"
	"tidemark/engine/internal/schedule"
	"tidemark/engine/internal/table"
)

// Engine works on one profile. It connects on first use and is safe for concurrent use.
type Engine struct {
	profile   Profile
	options   Options
	registry  *table.Registry
	scheduler *schedule.Scheduler
}

// Options are optional hooks of an Engine.
type Options struct {
	// Trace receives each statement after it ends, the queries of the catalogs included. It is
	// called from one goroutine at a time.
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
	hooks := conn.Hooks{Prompt: o.Prompt}
	if o.Trace != nil {
		hooks.Trace = func(sent conn.Sent) { o.Trace(Sent(sent)) }
	}
	registry, err := table.NewRegistry(p.config(), hooks)
	if err != nil {
		return nil, errorOf(err)
	}
	return &Engine{profile: p, options: o, registry: registry, scheduler: schedule.New(execute.New(registry))}, nil
}

// Close closes the idle connections, and each of the others when its call returns.
func (e *Engine) Close() error { return e.registry.Pools.Close() }

// Server describes a database that answered.
type Server struct {
	// Source is the name of one of the profile's sources, or empty for its own database.
	Source   string
	Driver   Driver
	Version  string
	Warnings []string
}

// Ping connects anew to the profile's database and then to each of its sources.
func (e *Engine) Ping(ctx context.Context) ([]Server, error) {
	var servers []Server
	for _, pool := range e.registry.Pools.All {
		_ = pool.Drain() // An idle connection proves nothing.
		c, err := pool.Reader(ctx)
		if err != nil {
			return servers, e.explain(err)
		}
		servers = append(servers, Server{Source: pool.Name, Driver: Driver(c.Driver.Name), Version: c.Server().Version, Warnings: c.Server().Warnings})
		c.Release()
	}
	return servers, nil
}

// explain is the last thing that happens to an error before a caller sees it.
func (e *Engine) explain(err error) error {
	if err == nil {
		return nil
	}
	// It may have come from the caller's own callback.
	if own, ok := errors.AsType[*Error](err); ok {
		return own
	}
	return errorOf(e.registry.Pools.Describe(err))
}

// withTable opens a table for the time of some work, and explains any error.
func withTable[T any](ctx context.Context, e *Engine, name string, work func(*table.Table) (T, error)) (T, error) {
	result, err := table.With(ctx, e.registry, name, work)
	return result, e.explain(err)
}

// convert maps a slice, and keeps nil as nil.
func convert[From, To any](items []From, one func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}
