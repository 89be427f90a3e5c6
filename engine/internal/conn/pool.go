// Package conn pools the connections to a profile's databases. A connection binds the parameters
// of the SQL that it is given, and traces what it sends.
package conn

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

const maxIdle = 4

// Pool keeps the idle connections to one database. It never makes a caller wait for a connection.
type Pool struct {
	// Name is that of one of the profile's sources, or empty for its own database.
	Name string
	// Driver is the configured one. A server may turn out to be of another kind.
	Driver driver.Driver
	// Connector is replaced only by tests, to watch and break the connections.
	Connector db.Connector

	sessions *puddle.Pool[session]
	closed   atomic.Bool
	trace    func(Sent)
}

// session is a pooled connection, and the request that it was opened for.
type session struct {
	db.Conn
	openedFor *request
}

// request carries a caller's context past puddle, which would go on connecting, or prompting for
// a sign-in, after the caller has given up.
type request struct{ ctx context.Context }

type requestKey struct{}

// NewPool checks a connection's settings, and connects to nothing yet. trace may be nil.
func NewPool(name string, config db.Config, trace func(Sent)) (p *Pool, err error) {
	p = &Pool{Name: name, trace: trace}
	if p.Driver, err = driver.Named(config.Driver); err != nil {
		return nil, err
	}
	config.Tracer = func(statement db.Statement, send func() error) error {
		return p.Traced(func() string { return sqlgen.Filled(p.Dialect(p.Driver), statement) + ";" }, send)
	}
	if p.Connector, err = p.Driver.NewConnector(config); err != nil {
		return nil, problem.Describe(err, config.Password)
	}
	p.sessions, err = puddle.NewPool(&puddle.Config[session]{
		MaxSize: math.MaxInt32,
		Constructor: func(ctx context.Context) (session, error) {
			r := ctx.Value(requestKey{}).(*request)
			opened, err := p.Connector.Connect(r.ctx)
			return session{opened, r}, err
		},
		Destructor: func(s session) { s.Close() },
	})
	return p, err
}

// Dialect spells SQL for the pool's database as if it were of this kind.
func (p *Pool) Dialect(d driver.Driver) sqlgen.Dialect {
	if d.Name != p.Driver.Name {
		return d.Dialect("")
	}
	return d.Dialect(p.Connector.Location())
}

// Reader takes a connection for reading.
func (p *Pool) Reader(ctx context.Context) (*Reader, error) {
	w, err := p.Writer(ctx)
	if err != nil {
		return nil, err
	}
	return w.Reader, nil
}

// Writer takes a connection for reading and writing.
func (p *Pool) Writer(ctx context.Context) (*Writer, error) {
	r := &request{ctx}
	for {
		lease, err := p.sessions.Acquire(context.WithValue(ctx, requestKey{}, r))
		if err != nil {
			return nil, err
		}
		s := lease.Value()
		reused := s.openedFor != r
		if reused && !s.Reusable() {
			// It was opened for a caller that gave up, and so never passed through release.
			_ = discard(lease)
			continue
		}
		detected, err := driver.Named(s.Server().Platform)
		if err != nil {
			return nil, errors.Join(err, discard(lease))
		}
		dialect := p.Dialect(detected)
		reader := &Reader{Source: s.Conn, Pool: p, Driver: detected, Dialect: dialect, Reused: reused, lease: lease}
		return &Writer{Reader: reader, Conn: s.Conn, Dialect: dialect}, nil
	}
}

func (p *Pool) release(lease *puddle.Resource[session], broken bool) {
	if broken || !lease.Value().Reusable() || p.sessions.Stat().IdleResources() >= maxIdle {
		_ = discard(lease) // Nobody is waiting to hear how it closed.
		return
	}
	lease.Release()
	if p.closed.Load() {
		_ = p.Drain()
	}
}

// discard closes a connection before it returns. Puddle's Destroy would close it in the
// background, and the next run could still find its lock.
func discard(lease *puddle.Resource[session]) error {
	lease.Hijack()
	return lease.Value().Close()
}

// Drain closes the idle connections. When the server has dropped one, it has usually dropped all.
func (p *Pool) Drain() error {
	var errs []error
	for _, lease := range p.sessions.AcquireAllIdle() {
		errs = append(errs, discard(lease))
	}
	return errors.Join(errs...)
}

// Close closes the idle connections, and each of the others when it is released. It does not wait
// for those, as puddle's Close would.
func (p *Pool) Close() error {
	p.closed.Store(true)
	return p.Drain()
}

// Traced does some work and reports its SQL, which is rendered only if anyone listens.
func (p *Pool) Traced(sql func() string, work func() error) error {
	if p.trace == nil {
		return work()
	}
	start := time.Now()
	err := work()
	sent := Sent{At: start, Elapsed: time.Since(start), SQL: sql()}
	if err != nil && !errors.Is(err, ErrEnough) {
		sent.Error = problem.Describe(err, p.Connector.Secrets()...).Message
	}
	p.trace(sent)
	return err
}

// Sent is a statement that went to a database, with its values written in.
type Sent struct {
	At      time.Time
	Elapsed time.Duration
	SQL     string
	Error   string
}
