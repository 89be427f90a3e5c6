package engine

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// session is one look at one table: its connections, and all that the catalogs and the ledger say.
type session struct {
	engine *Engine
	table  Table
	// source is target where one connection can read both.
	target, source *link
	// attach is the statement that made that so, if one did.
	attach string

	targetTable schema.Table
	staging     *schema.Table
	ledger      sqlgen.Ledger
	state       state

	job      *sqlgen.Job
	axis     mark.Axis
	lookback mark.Span
	// clock is the source's time, if the watermark is dated.
	clock time.Time
	position

	hazards []Hazard
	// refusal is why no load may run, although the table can be looked at.
	refusal *Error
}

// look runs work on a table whose source and state have been read.
func look[T any](ctx context.Context, e *Engine, table string, work func(*session) (T, error)) (T, error) {
	return visit(ctx, e, table, (*session).inspect, work)
}

// visit runs work once prepare has succeeded, and explains any error.
func visit[T any](ctx context.Context, e *Engine, name string, prepare func(*session, context.Context) error, work func(*session) (T, error)) (T, error) {
	var result T
	table, err := e.table(name)
	if err != nil {
		return result, err
	}
	s := &session{engine: e, table: table}
	defer func() { s.close() }()
	if err = prepare(s, ctx); errors.Is(err, ErrStale) || db.Is(err, db.Transient) && s.dropStaleConnections() {
		s.close()
		s = &session{engine: e, table: table}
		err = prepare(s, ctx)
	}
	if err == nil {
		result, err = work(s)
	}
	if db.Is(err, db.LockTimeout) {
		err = e.lockWait(ctx, err, s.table, "reading "+s.table.Name)
	}
	return result, e.explain(err)
}

func (s *session) close() {
	s.source.release()
	s.target.release()
}

// dropStaleConnections reports whether the session had reused any.
func (s *session) dropStaleConnections() (reused bool) {
	for _, l := range []*link{s.source, s.target} {
		if l != nil && l.reused {
			l.spoilt, reused = true, true
			_ = l.pool.drain() // They are already broken.
		}
	}
	return reused
}

func (s *session) warn(kind HazardKind, format string, args ...any) {
	s.hazards = append(s.hazards, hazard(kind, format, args...))
}

// refuse keeps the first reason not to load.
func (s *session) refuse(reason *Error) {
	if s.refusal == nil {
		s.refusal = reason
	}
}

// warnings are what a look should say about the next run.
func (s *session) warnings() []string {
	warnings := warningsOf(s.hazards)
	if s.refusal != nil {
		warnings = append(warnings, "A run would stop: "+s.refusal.Message+". "+s.refusal.Hint)
	}
	return warnings
}

// owner binds the two names by which the ledger knows the table.
func (s *session) owner() sqlgen.Bindings {
	return sqlgen.Bindings{sqlgen.TableName: sqlgen.Text(s.table.Name), sqlgen.TargetName: sqlgen.Text(s.targetTable.Name.String())}
}

func (s *session) lockName() string {
	return "tidemark:" + strings.ToLower(s.targetTable.Name.String())
}

// inspectTarget is enough for the history, which must open when the source does not.
func (s *session) inspectTarget(ctx context.Context) error {
	_, err := s.describeTarget(ctx)
	return err
}

// describeTarget reads the state, and describes more tables of the target's database on the way.
func (s *session) describeTarget(ctx context.Context, more ...schema.Name) (described []schema.Table, err error) {
	if s.target, err = s.engine.connect(ctx, s.engine.target); err != nil {
		return nil, err
	}
	for _, warning := range s.target.Server().Warnings {
		s.warn(HazardData, "%s", warning)
	}
	ledger := s.engine.ledgerNames()
	tables, err := s.target.Tables(ctx, slices.Concat(ledger, []schema.Name{parsed(s.table.Target)}, more)...)
	if err != nil {
		return nil, err
	}
	if s.ledger, err = s.engine.ledger(s.target.dialect, tables[:len(ledger)]); err != nil {
		return nil, err
	}
	s.targetTable = tables[len(ledger)]
	return tables[len(ledger)+1:], s.readState(ctx)
}

func (s *session) inspect(ctx context.Context) error {
	var more []schema.Name
	if s.table.From == "" {
		more = append(more, parsed(s.table.Source))
	}
	if s.table.Staging != "" {
		more = append(more, parsed(s.table.Staging))
	}
	// Connecting takes several round trips, so the two databases are asked at once.
	var source schema.Table
	var sourceErr error
	var remote sync.WaitGroup
	if s.table.From != "" {
		remote.Go(func() { source, sourceErr = s.describeSource(ctx) })
	}
	tables, err := s.describeTarget(ctx, more...)
	remote.Wait()
	if err := cmp.Or(err, sourceErr); err != nil {
		return err
	}
	if s.table.Staging != "" {
		s.staging = &tables[len(tables)-1]
		if err := s.engine.profile.checkStaging(s.table, s.staging.Name, true); err != nil {
			return err
		}
	}
	if s.table.From == "" {
		s.source, source = s.target, tables[0]
	} else if err := s.join(ctx, &source); err != nil {
		return err
	}
	if err := s.resolve(ctx, source); err != nil {
		return err
	}
	if err := s.confirmTarget(ctx); err != nil {
		return err
	}
	if s.axis.Dated() {
		if s.clock, err = s.source.Clock(ctx); err != nil {
			return err
		}
	}
	return s.locate()
}

// confirmTarget asks again about a target that lacks something. A rival run may have made it after
// the catalog was read and before the state was, which no guard on the state would notice.
func (s *session) confirmTarget(ctx context.Context) error {
	if !s.state.known || s.targetTable.Exists && len(s.job.Added()) == 0 {
		return nil
	}
	tables, err := s.target.Tables(ctx, s.targetTable.Name)
	if err == nil && len(tables[0].Columns) != len(s.targetTable.Columns) {
		return fromGuard(sqlgen.Stale, "the target changed while it was being inspected")
	}
	return err
}

func (s *session) describeSource(ctx context.Context) (schema.Table, error) {
	pool, err := s.engine.source(s.table.From)
	if err != nil {
		return schema.Table{}, err
	}
	if s.source, err = s.engine.connect(ctx, pool); err != nil {
		return schema.Table{}, err
	}
	tables, err := s.source.Tables(ctx, parsed(s.table.Source))
	if err != nil {
		return schema.Table{}, err
	}
	return tables[0], nil
}

// namesTables matches SQL that may name a table, which would be sought in the wrong file.
var namesTables = regexp.MustCompile(`(?i)\bselect\b|\bin\s+[^(\s]`)

// join lets the target's connection read the source itself where it can, so that no row is transferred.
func (s *session) join(ctx context.Context, source *schema.Table) (err error) {
	attach, alias, reachable := s.engine.target.reach(s.source.pool)
	if !reachable || !source.Exists || attach != "" && namesTables.MatchString(s.table.ownSQL()) {
		return nil
	}
	s.source.release()
	s.source, s.attach, source.Name.Schema = s.target, attach, alias
	if attach != "" {
		_, err = s.target.exec(ctx, nil, attach)
	}
	return err
}
