package conn

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Hooks are told what the connections do. Either may be nil.
type Hooks struct {
	// Trace is called from one goroutine at a time.
	Trace  func(Sent)
	Prompt func(message string)
}

// Pools are the pools of one profile.
type Pools struct {
	Target *Pool
	// All is the Target, and then the profile's sources.
	All []*Pool

	profile     string
	lockTimeout time.Duration
}

// NewPools checks the settings of a profile's connections, and connects to nothing yet.
func NewPools(profile config.Profile, hooks Hooks) (*Pools, error) {
	pools := &Pools{profile: profile.Name, lockTimeout: profile.LockTimeout}
	trace := oneAtATime(hooks.Trace)
	for i, source := range append([]config.Source{{Connection: profile.Connection}}, profile.Sources...) {
		settings := source.Connection
		settings.ReadOnly, settings.LockTimeout, settings.Prompt = profile.ReadOnly || i > 0, profile.LockTimeout, hooks.Prompt
		settings.NoBulkCopy = profile.NoBulkCopy
		pool, err := NewPool(source.Name, settings, trace)
		if err != nil {
			return nil, err
		}
		pools.All = append(pools.All, pool)
	}
	if pools.Target = pools.All[0]; profile.NoBulkCopy && !pools.Target.Driver.Inserts {
		return nil, problem.Misuse("`no_bulk_copy` does not apply to %s, which always takes bulk copy", pools.Target.Driver.Title).In("no_bulk_copy").
			Advise("Remove it. It is for SQL Server, Synapse and Fabric.")
	}
	return pools, nil
}

// oneAtATime is needed even by a single load, which reads its two catalogs side by side.
func oneAtATime(trace func(Sent)) func(Sent) {
	if trace == nil {
		return nil
	}
	var mu sync.Mutex
	return func(sent Sent) {
		mu.Lock()
		defer mu.Unlock()
		trace(sent)
	}
}

// Source finds the pool that a table's From names.
func (p *Pools) Source(from string) (*Pool, error) {
	if from == "" {
		return p.Target, nil
	}
	sources := p.All[1:]
	if i := schema.Find(sources, from, func(pool *Pool) string { return pool.Name }); i >= 0 {
		return sources[i], nil
	}
	return nil, problem.Misuse("the profile %s has no source named %q", p.profile, from).In("from").
		Advise("Add it under the profile's `sources`, or keep the table from this profile with `profiles`.")
}

// Reader takes a connection to the database that a table's From names.
func (p *Pools) Reader(ctx context.Context, from string) (*Reader, error) {
	pool, err := p.Source(from)
	if err != nil {
		return nil, err
	}
	return pool.Reader(ctx)
}

// Close closes every pool.
func (p *Pools) Close() error {
	var errs []error
	for _, pool := range p.All {
		errs = append(errs, pool.Close())
	}
	return errors.Join(errs...)
}

// Describe is problem.Describe with the secrets of every connection.
func (p *Pools) Describe(err error) *problem.Error {
	var secrets []string
	for _, pool := range p.All {
		secrets = append(secrets, pool.Connector.Secrets()...)
	}
	return problem.Describe(err, secrets...)
}

// DescribeLockWait describes a wait for a lock that ran out while a table was being worked on, and names who may hold that lock.
func (p *Pools) DescribeLockWait(ctx context.Context, cause error, t config.Table, activity string) *problem.Error {
	const timeout = 3 * time.Second
	described := p.Describe(cause)
	described.Message = "waited " + p.lockTimeout.String() + " for a lock while " + activity + ": " + described.Message
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var writers, open []string
	var hidden bool
	for _, side := range [][2]string{{t.From, t.SourceTitle()}, {"", t.Target}} {
		r, err := p.Reader(ctx, side[0])
		if err != nil {
			continue // The names only improve the message.
		}
		name := config.Name(side[1])
		sessions, err := r.Writers(ctx, name)
		if hidden = hidden || db.Is(err, db.Hidden); len(sessions) > 0 {
			writers = append(writers, side[1]+" is being written by "+db.FirstFew(sessions))
		}
		transactions, _ := r.OpenTransactions(ctx, name.Database)
		open = append(open, db.NameTransactions(transactions))
		r.Release()
	}
	switch open = slices.Compact(sqlgen.NonEmpty(open)); {
	case len(writers) > 0:
		described.Message += "; " + strings.Join(writers, "; ")
	case len(open) > 0:
		// The lock is on another table, such as one behind a view.
		described.Message += "; open transactions: " + strings.Join(open, "; ")
	case hidden:
		described.Message += "; this login may not see who holds it"
	}
	return described
}
