package setup

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/profiles"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
	"tidemark/ui/internal/workspace"
)

// Sources offers to add, edit and remove the other databases that a profile reads from.
func Sources(ws *workspace.Workspace, name string) {
	title := "Sources of " + name
	p, err := ws.Config.Profile(name)
	if err != nil {
		dialog.Fail(ws, title, err)
		return
	}
	added := &sourceDraft{workspace: ws, owner: p, at: len(p.Sources), connection: connection{profiles.Connection{Driver: engine.SQLServer}}}
	items := []dialog.Item{{Label: "Add a source", Run: added.ask}}
	for i, source := range p.Sources {
		s := &sourceDraft{workspace: ws, owner: p, at: i, name: source.Name, connection: connection{source.Connection}}
		items = append(items,
			dialog.Item{Label: "Edit " + source.Name, Note: source.Driver.Title() + " " + cmp.Or(source.Host, source.Path), Run: s.ask},
			dialog.Item{Label: "Remove " + source.Name, Run: s.remove})
	}
	dialog.Offer(ws, &dialog.Menu{Title: title, Items: items, Intro: func(doc *widget.Doc) {
		doc.Text(theme.Dim, "A source is another database that tables are read from. It needs only SELECT.")
	}})
}

// sourceDraft is a source while it is in the form.
type sourceDraft struct {
	workspace *workspace.Workspace
	owner     profiles.Profile
	// at is its place among the owner's sources, or just after them if it is new.
	at         int
	name       string
	connection connection
}

func (s *sourceDraft) isNew() bool { return s.at == len(s.owner.Sources) }

func (s *sourceDraft) title() string {
	if s.isNew() {
		return "New source of " + s.owner.Name
	}
	return "Edit the source " + s.name
}

func (s *sourceDraft) ask() {
	var name []huh.Field
	if s.isNew() {
		name = append(name, input("Name", "Such as erp or crm.", &s.name).Validate(s.unused))
	}
	ask(s.workspace, s.title(), s.submit, s.connection.pages(name...)...)
}

func (s *sourceDraft) unused(name string) error {
	if slices.ContainsFunc(s.owner.Sources, func(other profiles.Source) bool { return strings.EqualFold(other.Name, strings.TrimSpace(name)) }) {
		return errors.New("there is a source of that name already")
	}
	return required(name)
}

// replacedBy is the owner with the sources given in this one's place.
func (s *sourceDraft) replacedBy(sources ...profiles.Source) profiles.Profile {
	p := s.owner
	p.Sources = slices.Concat(p.Sources[:s.at], sources, p.Sources[min(s.at+1, len(p.Sources)):])
	return p
}

func (s *sourceDraft) submit() {
	source := profiles.Source{Name: strings.TrimSpace(s.name), Connection: s.connection.settings()}
	submission{workspace: s.workspace, title: s.title(), profile: s.replacedBy(source), back: s.ask}.test()
}

func (s *sourceDraft) remove() {
	config, without := s.workspace.Config, s.replacedBy()
	remove(s.workspace, "Remove the source "+s.name, s.name, "Nothing changes in its database.", func() error {
		_, err := config.EditProfile(without)
		return err
	})
}
