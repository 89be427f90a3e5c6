package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/inspect"
	"tidemark/engine/internal/register"
	"tidemark/engine/internal/schema"
)

// Candidates are what a new table could be registered from.
type Candidates struct {
	// ControlRows are the rows of the adopted control table that no table is named after.
	ControlRows []ControlRow
	// Relations are the tables and views that the profile neither reads nor writes yet.
	Relations []string

	inUse []string
	views map[string]bool
}

// Candidates lists what is not registered yet in a source, or in the profile's own database if
// from is empty.
func (e *Engine) Candidates(ctx context.Context, from string) (Candidates, error) {
	rows, err := e.ControlRows(ctx)
	if err != nil {
		return Candidates{}, err
	}
	relations, err := inspect.Relations(ctx, e.registry, from)
	if err != nil {
		return Candidates{}, e.explain(err)
	}
	c := Candidates{views: map[string]bool{}, ControlRows: slices.DeleteFunc(rows, func(row ControlRow) bool {
		return slices.ContainsFunc(e.profile.Tables, func(t Table) bool { return strings.EqualFold(t.Name, row.Name) })
	})}
	used := relationsInUse(e.profile, from)
	for _, r := range relations {
		relation := r.String()
		if c.views[relation] = r.View; used.has(relation) {
			c.inUse = append(c.inUse, relation)
		} else {
			c.Relations = append(c.Relations, relation)
		}
	}
	return c, nil
}

// IsView tells a view from a table.
func (c Candidates) IsView(relation string) bool { return c.views[relation] }

// InUse reports whether the profile reads or writes a relation already.
func (c Candidates) InUse(relation string) bool { return slices.Contains(c.inUse, relation) }

// Matching lists the tables and views, those InUse included, whose names match a glob. One without a
// dot matches in every schema.
func (c Candidates) Matching(glob string) []string {
	wanted, err := schema.ParseName(glob)
	inSchema, named := config.Glob(cmp.Or(wanted.Schema, "*")), config.Glob(wanted.Table)
	return slices.DeleteFunc(slices.Concat(c.Relations, c.inUse), func(relation string) bool {
		name := config.Name(relation)
		return err != nil || !inSchema(name.Schema) || !named(name.Table)
	})
}

// Proposal is a table as it could be registered.
type Proposal struct {
	Table Table
	// Why gives the reasons for its mode, key, watermark, name and parents, in sentences.
	Why []string
	// Err is why it cannot be registered, or nil.
	Err error
}

// ProposeOptions shape Propose.
type ProposeOptions struct {
	// Like has the settings that the tables share. Its Target is a template for Expand, and its
	// Key and Watermark are taken for the sources that have those columns.
	Like Table
	// Taken lists names that tables outside the profile have.
	Taken []string
}

// Propose makes a table of each source, with a name and a target of its own. It offers DependsOn from
// the foreign keys of the targets that exist. It reads the catalogs, and writes nothing.
func (e *Engine) Propose(ctx context.Context, sources []string, o ProposeOptions) ([]Proposal, error) {
	like := o.Like.config()
	like.Target = cmp.Or(like.Target, e.DefaultTarget())
	proposals, err := register.Propose(ctx, e.registry, sources, like, o.Taken)
	return convert(proposals, func(p register.Proposal) Proposal {
		t, chosen := o.Like, p.Table
		t.Name, t.Source, t.Target, t.DependsOn = chosen.Name, chosen.Source, chosen.Target, chosen.DependsOn
		t.Mode, t.Key, t.Watermark, t.Lookback, t.Deletes = Mode(chosen.Mode), chosen.Key, chosen.Watermark, chosen.Lookback, Deletes(chosen.Deletes)
		if t.Mode == ModeReplace {
			t.Journal, t.OnBadRow = 0, "" // They need a key.
		}
		return Proposal{Table: t, Why: p.Why, Err: e.explain(p.Err)}
	}), e.explain(err)
}

// DefaultTarget is the template for a target that nobody has named: dw.{name}, or dw_{name} on SQLite, which has no schemas.
func (e *Engine) DefaultTarget() string {
	if e.profile.Connection.Driver == SQLite {
		return "dw_{name}"
	}
	return "dw.{name}"
}

// relationsInUse lists what a profile reads or writes in the database that from names.
func relationsInUse(p Profile, from string) (used relationNames) {
	for _, t := range p.Tables {
		if strings.EqualFold(t.From, from) {
			used.add(t.Source)
		}
		if from == "" {
			used.add(t.Target, t.Staging)
		}
	}
	if from == "" && p.Control != nil {
		used.add(p.Control.Table)
	}
	return used
}

// SourcesFor lists the Relations that have a new table's name, with or without their schema. It
// leaves out the table's own target and staging table.
func (c Candidates) SourcesFor(t Table) []string {
	var named, written relationNames
	named.add(t.Name)
	if t.From == "" {
		written.add(t.Target, t.Staging)
	}
	return slices.DeleteFunc(slices.Clone(c.Relations), func(relation string) bool {
		matches := named.has(relation) || strings.EqualFold(BareName(relation), schema.Unquote(t.Name))
		return !matches || written.has(relation)
	})
}

// Ranked lists every table and view, with the likeliest sources for a new table of the given name
// first, then tables, then views, and those that are in use last. The name may be empty.
func (c Candidates) Ranked(name string) []string {
	var same, similar, tables, views []string
	for _, relation := range c.Relations {
		switch {
		case name != "" && strings.EqualFold(defaultTableName(relation), name):
			same = append(same, relation)
		case name != "" && strings.Contains(strings.ToLower(relation), strings.ToLower(name)):
			similar = append(similar, relation)
		case c.IsView(relation):
			views = append(views, relation)
		default:
			tables = append(tables, relation)
		}
	}
	return slices.Concat(same, similar, tables, views, c.inUse)
}

// BareName is the name of a table or view without its schema and its quotes. Text that is not a
// valid name comes back whole, so that Table.Validate can say what is wrong with it.
func BareName(relation string) string {
	name, err := schema.ParseName(relation)
	if err != nil {
		return strings.TrimSpace(relation)
	}
	return name.Table
}

// WithDefaults proposes a Name and a Target for a new table that lacks them. The name is the
// source's, without a prefix such as src_. The target may be a template, and otherwise is the DefaultTarget.
func (e *Engine) WithDefaults(t Table) Table {
	t.Name = cmp.Or(t.Name, defaultTableName(t.Source))
	t.Target = t.Expand(cmp.Or(t.Target, e.DefaultTarget()))
	return t
}

func defaultTableName(source string) string {
	name := BareName(source)
	for _, prefix := range []string{"origem_", "source_", "src_"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

// DoctorUnregistered is Doctor for a table that the profile does not have yet. It opens
// connections of its own, and leaves the engine's tables as they are.
func (e *Engine) DoctorUnregistered(ctx context.Context, t Table) ([]Finding, error) {
	profile := e.profile
	profile.Tables = append(slices.Clip(profile.Tables), t)
	trial, err := Open(profile, e.options)
	if err != nil {
		return nil, err
	}
	defer trial.Close()
	return trial.Doctor(ctx, t.Name)
}

// relationNames is a set of tables and views. It ignores letter case on every database, which is
// safe because it only shapes a list of suggestions.
type relationNames []schema.Name

// add skips what is not a name, such as a staging table that is not set.
func (r *relationNames) add(relations ...string) {
	for _, relation := range relations {
		if name, err := schema.ParseName(relation); err == nil {
			*r = append(*r, name)
		}
	}
}

func (r *relationNames) has(relation string) bool {
	name, err := schema.ParseName(relation)
	return err == nil && slices.ContainsFunc(*r, func(other schema.Name) bool {
		return strings.EqualFold(name.Table, other.Table) && strings.EqualFold(name.Schema, other.Schema) &&
			strings.EqualFold(name.Database, other.Database)
	})
}
