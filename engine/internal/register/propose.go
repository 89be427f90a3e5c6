package register

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/table"
)

// Proposal is a table as it could be registered.
type Proposal struct {
	Table config.Table
	// Why gives the reasons for what was chosen, in sentences.
	Why []string
	// Err is why the table cannot be registered, or nil.
	Err error
}

// Propose makes a table of each source. like has the settings that they share, and its Target is a
// template. Its mode, key and watermark are taken where a source has them. taken lists the names
// that are in use beside those of the profile's tables.
func Propose(ctx context.Context, r *table.Registry, sources []string, like config.Table, taken []string) ([]Proposal, error) {
	if len(sources) > 1 && !config.IsTemplate(like.Target) {
		return nil, problem.Misuse("the target %s would be that of %d tables", like.Target, len(sources)).In("target").
			Advise("Put {table}, {schema} or {name} in it, as in dw.{table}.")
	}
	proposals := make([]Proposal, len(sources))
	for i, source := range sources {
		p := &proposals[i]
		p.Table = like
		p.Table.Source, p.Table.Name = source, config.Name(source).Table
		s, err := Suggest(ctx, r, like.From, source)
		if p.Err = err; err == nil {
			p.choose(s)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	nameApart(proposals, r.Profile, taken)
	targetApart(proposals, r.Profile, like.Target)
	keys, err := table.WithConn(ctx, r, "", func(c *conn.Reader) ([]schema.ForeignKey, error) { return c.ForeignKeys(ctx) })
	if err != nil {
		return nil, err
	}
	for i := range proposals {
		if p := &proposals[i]; p.Err == nil {
			p.Err = try(ctx, r, p)
		}
	}
	offerParents(proposals, r.Profile.Tables, keys)
	return proposals, ctx.Err()
}

// choose fills in the mode, the key and the watermark, as far as the person has not.
func (p *Proposal) choose(s Suggestion) {
	t, source := &p.Table, schema.Table{Columns: s.Columns}
	has := func(columns ...string) bool {
		return len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool {
			_, found := source.Column(name)
			return !found
		})
	}
	mode, why := s.Mode, s.Why
	if !has(t.Key...) {
		t.Key = s.Key
	} else if mode == config.ReplaceMode {
		mode, why = config.CompareMode, "The key was given."
	}
	switch {
	case has(t.Watermark) && mode != config.ReplaceMode:
		mode, why = config.WatermarkMode, "The watermark "+t.Watermark+" was given."
	case s.Evident != "" && mode != config.ReplaceMode:
		mode, t.Watermark = config.WatermarkMode, s.Evident
	default:
		t.Watermark = ""
	}
	// A default mode is ignored where the source lacks what it needs.
	byNeeds := []string{config.ReplaceMode, config.CompareMode, config.WatermarkMode}
	if t.Mode != "" && t.Mode != mode && (!t.Inherits("mode") || slices.Index(byNeeds, t.Mode) < slices.Index(byNeeds, mode)) {
		mode, why = t.Mode, "The mode was given."
	}
	if p.Why = []string{why}; mode == config.WatermarkMode {
		return
	}
	t.Mode = mode
	t.Watermark, t.Lookback = "", ""
	if mode == config.ReplaceMode {
		t.Key, t.Deletes = nil, config.Deletes{}
	}
}

func withSchema(source string) string {
	name := config.Name(source)
	return strings.TrimPrefix(name.Schema+"_"+name.Table, "_")
}

// apart changes each value that several proposals share, or that is taken, until all are different.
// qualify is tried first, and then a number is added.
func apart(proposals []Proposal, taken []string, value func(*Proposal) *string, qualify func(p *Proposal, suffix string) string) {
	uses := map[string]int{}
	for _, text := range taken {
		uses[strings.ToLower(text)]++
	}
	for i := range proposals {
		uses[strings.ToLower(*value(&proposals[i]))]++
	}
	for i := range proposals {
		p := &proposals[i]
		if uses[strings.ToLower(*value(p))] == 1 {
			continue
		}
		other := qualify(p, "")
		for n := 2; uses[strings.ToLower(other)] > 0; n++ {
			other = qualify(p, fmt.Sprint("_", n))
		}
		p.Why = append(p.Why, fmt.Sprintf("Another table would be called %s too, so this one gets %s.", *value(p), other))
		*value(p), uses[strings.ToLower(other)] = other, 1
	}
}

func nameApart(proposals []Proposal, profile config.Profile, taken []string) {
	for _, t := range profile.Tables {
		taken = append(taken, t.Name)
	}
	apart(proposals, taken, func(p *Proposal) *string { return &p.Table.Name },
		func(p *Proposal, suffix string) string { return withSchema(p.Table.Source) + suffix })
}

// targetApart never gives one target to two sources, nor a table's source to another as its target.
func targetApart(proposals []Proposal, profile config.Profile, template string) {
	var taken []string
	for _, t := range profile.Tables {
		taken = append(taken, config.Name(t.Target).String())
	}
	for i := range proposals {
		t := &proposals[i].Table
		if t.Target = t.Expand(template); t.From == "" && len(proposals) > 1 && !strings.EqualFold(t.Source, t.Target) {
			taken = append(taken, t.Source)
		}
	}
	apart(proposals, taken, func(p *Proposal) *string { return &p.Table.Target }, func(p *Proposal, suffix string) string {
		qualified := p.Table
		qualified.Source = schema.Name{Schema: config.Name(p.Table.Source).Schema, Table: withSchema(p.Table.Source)}.String()
		target := config.Name(qualified.Expand(template))
		target.Table += suffix
		return target.String()
	})
}

// try opens a proposed table, which finds what would stop its first load without reading its rows.
func try(ctx context.Context, r *table.Registry, p *Proposal) error {
	if err := p.Table.Validate(); err != nil {
		return err
	}
	trial := *r
	trial.Profile.Tables = append(slices.Clip(r.Profile.Tables), p.Table)
	_, err := table.With(ctx, &trial, p.Table.Name, func(t *table.Table) (done struct{}, err error) {
		if t.Stored.TargetHasRows {
			p.Why = append(p.Why, "Its target has rows already, so preview its first load.")
		}
		if refusal := t.Assessment.Refusal; refusal != nil {
			return done, refusal
		}
		return done, nil
	})
	return err
}

// offerParents makes a table depend on those whose targets its own target refers to, unless that would close a cycle.
func offerParents(proposals []Proposal, registered []config.Table, keys []schema.ForeignKey) {
	loads := func(t config.Table, name schema.Name) bool {
		target := config.Name(t.Target)
		return strings.EqualFold(target.Table, name.Table) && strings.EqualFold(cmp.Or(target.Schema, name.Schema), name.Schema)
	}
	tables := slices.Clone(registered)
	for _, p := range proposals {
		if p.Err == nil {
			tables = append(tables, p.Table)
		}
	}
	parents, _, _ := config.ParentsOf(registered) // The registry has accepted them.
	for i := range proposals {
		p := &proposals[i]
		for _, key := range keys {
			if p.Err != nil || !loads(p.Table, key.Child) {
				continue
			}
			for _, parent := range tables {
				if !loads(parent, key.Parent) || parent.Name == p.Table.Name || slices.Contains(p.Table.DependsOn, parent.Name) {
					continue
				}
				if parents.Nearest(parent.Name, func(name string) bool { return name == p.Table.Name }) != nil {
					p.Why = append(p.Why, fmt.Sprintf("Its target refers to that of %s, but depending on it would make a cycle.", parent.Name))
					continue
				}
				parents[p.Table.Name] = append(parents[p.Table.Name], parent.Name)
				p.Table.DependsOn = append(slices.Clip(p.Table.DependsOn), parent.Name)
			}
		}
		if offered := parents[p.Table.Name]; offered != nil {
			p.Why = append(p.Why, "It depends on "+strings.Join(offered, ", ")+", by the foreign keys of its target.")
		}
	}
}
