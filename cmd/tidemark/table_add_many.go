package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/cmd/tidemark/internal/display"
	"tidemark/engine"
	"tidemark/engine/human"
	"tidemark/profiles"
)

// matching says which tables of a database `table add` registers at once.
type matching struct {
	exclude []string
	views   bool
}

func (m matching) sources(c engine.Candidates, glob string) (sources, notes []string, err error) {
	sources = c.Matching(glob)
	for _, pattern := range append([]string{glob}, m.exclude...) {
		matched := c.Matching(pattern)
		if len(matched) == 0 {
			return nil, nil, misuse(fmt.Sprintf("no table or view matches %q", pattern), "`tidemark table list --available` shows what there is.")
		}
		sources = slices.DeleteFunc(sources, func(source string) bool { return pattern != glob && slices.Contains(matched, source) })
	}
	leaveOut := func(out func(string) bool, note string) {
		before := len(sources)
		if sources = slices.DeleteFunc(sources, out); len(sources) < before {
			notes = append(notes, fmt.Sprintf(note, before-len(sources)))
		}
	}
	leaveOut(c.InUse, "Left out, as the profile reads or writes them already: %d.")
	leaveOut(func(source string) bool { return c.IsView(source) && !m.views }, "Views left out: %d. Pass --views to take them too.")
	return sources, notes, nil
}

// addMatching registers every table that matches the source of like. One that cannot be does not stop the others.
func (a *app) addMatching(ctx context.Context, config *profiles.Config, e *engine.Engine, like profiles.Table, sources []string) error {
	if like.Target == "" {
		like.Target = e.DefaultTarget()
	}
	proposals, err := e.Propose(ctx, sources, engine.ProposeOptions{Like: like.Table, Taken: config.NamesOutside(a.report.Profile)})
	if err != nil {
		return err
	}
	accepted := slices.DeleteFunc(slices.Clone(proposals), func(p engine.Proposal) bool { return p.Err != nil })
	tables := mapped(accepted, func(p engine.Proposal) profiles.Table { return profiles.Table{Table: p.Table, Profiles: like.Profiles} })
	if len(tables) > 0 {
		if err := a.review(ctx, accepted); err != nil {
			return err
		}
		if err := config.AddTables(tables, like.Target); err != nil {
			return err
		}
	}
	for _, p := range proposals {
		if p.Err != nil {
			a.add(failedEntry(p.Table.Name, p.Err))
			continue
		}
		saved, err := config.Table("", p.Table.Name)
		if err != nil {
			return err
		}
		result := newRegisteredTable(saved)
		result.Why = p.Why
		a.add(result)
	}
	if len(tables) > 0 {
		a.report.wrote()
		a.say("Added %s to %s. `tidemark run --all` loads them, and `tidemark doctor` checks them.", human.Plural(len(tables), "table"), nearby(config.Path()))
		a.offerJournal(tables[0], "NAME")
	}
	return nil
}

// review shows the choices and their reasons, and asks where it can. They are all safe without a person's word.
func (a *app) review(ctx context.Context, proposals []engine.Proposal) error {
	to := a.out()
	if a.canAsk() {
		to = a.stderr
	}
	var reasons []string
	tablesBy := map[string][]string{}
	display.Table(to, display.Left("TABLE", "SOURCE", "TARGET", "KEY", "WATERMARK"), mapped(proposals, func(p engine.Proposal) []string {
		for _, why := range p.Why {
			if tablesBy[why] = append(tablesBy[why], p.Table.Name); len(tablesBy[why]) == 1 {
				reasons = append(reasons, why)
			}
		}
		p.Table.From = "" // They all have the same.
		return tableRow(p.Table)
	}))
	fmt.Fprintln(to)
	for _, why := range reasons {
		const mostNamed = 4
		subject := strings.Join(tablesBy[why], ", ")
		if n := len(tablesBy[why]); n > mostNamed {
			subject = fmt.Sprintf("%s and %d more", tablesBy[why][0], n-1)
		}
		fmt.Fprintln(to, human.Escape(subject+": "+why))
	}
	if !a.canAsk() {
		return nil
	}
	return a.goAhead(ctx)
}
