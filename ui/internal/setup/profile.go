package setup

import (
	"context"
	"strings"

	"tidemark/engine"
	"tidemark/profiles"
	"tidemark/ui/internal/desk"
	"tidemark/ui/internal/dialog"
	"tidemark/ui/internal/theme"
	"tidemark/ui/internal/widget"
)

// AddProfile asks for a profile, tests it and saves it.
func AddProfile(d *desk.Desk) {
	newDraft(d, profiles.Profile{Connection: profiles.Connection{Driver: engine.SQLServer}}).ask()
}

// EditProfile is AddProfile for one that exists. What the form does not show is kept.
func EditProfile(d *desk.Desk, name string) {
	p, err := d.Config.Profile(name)
	if err != nil {
		dialog.Fail(d, "Edit "+name, err)
		return
	}
	newDraft(d, p).ask()
}

// TestProfile connects to a profile and to its sources, and reports what they say.
func TestProfile(d *desk.Desk, name string) {
	config := d.Config
	probe(d, name, func() (engine.Profile, error) { return config.Resolve(name) }, func(servers []engine.Server, err error) {
		dialog.Show(d, &dialog.Page{Title: "Test " + name, Width: dialog.Narrow, Write: func(doc *widget.Doc) {
			describe(doc, servers)
			if err != nil {
				doc.Failure(err)
			}
		}})
	})
}

// RemoveProfile takes a profile out of the configuration, once the user agrees.
func RemoveProfile(d *desk.Desk, name string) {
	config := d.Config
	remove(d, "profile", name, "Its password leaves the keyring too. Nothing changes in its database.",
		func() error { return config.RemoveProfile(name) })
}

func remove(d *desk.Desk, kind, name, consequence string, change func() error) {
	title := "Remove the " + kind + " " + name
	dialog.Confirm(d, title, "This takes "+name+" out of the configuration. "+consequence, "Remove "+name+"?", func() {
		edit(d, change, func(err error) {
			if err != nil {
				dialog.Fail(d, title, err)
				return
			}
			d.Reconnect(d.Selected())
			d.Tell("Removed " + name)
		})
	})
}

func probe(d *desk.Desk, name string, resolve func() (engine.Profile, error), then func([]engine.Server, error)) {
	dialog.Await(d, "Test "+name, "Connecting", func(ctx context.Context) ([]engine.Server, error) {
		p, err := resolve()
		if err != nil {
			return nil, err
		}
		e, err := engine.Open(p, d.Log.Hooks(name))
		if err != nil {
			return nil, err
		}
		defer e.Close()
		return d.Ping(ctx, e, p)
	}, then)
}

func describe(doc *widget.Doc, servers []engine.Server) {
	for _, s := range servers {
		who := "Connected: "
		if s.Source != "" {
			who = "Source " + s.Source + ": "
		}
		doc.Success(who + s.Driver.Title() + " " + strings.TrimPrefix(s.Version, s.Driver.Title()+" "))
		doc.Warnings(s.Warnings...)
	}
}

// submission is a profile on its way from a form, through a test, to the configuration.
type submission struct {
	desk    *desk.Desk
	title   string
	profile profiles.Profile
	isNew   bool
	back    func()
}

func (s submission) test() {
	d, config, profile := s.desk, s.desk.Config, s.profile
	probe(d, profile.Name, func() (engine.Profile, error) { return config.ResolveDraft(profile) }, func(servers []engine.Server, err error) {
		if err != nil {
			retry(d, s.title, err, s.back, dialog.Item{Label: "Save it anyway", Run: s.save})
			return
		}
		dialog.Offer(d, &dialog.Menu{
			Title: s.title, Intro: func(doc *widget.Doc) { describe(doc, servers) },
			Items: []dialog.Item{{Label: "Save", Run: s.save}, {Label: "Back to the form", Run: s.back}},
		})
	})
}

func (s submission) save() {
	d, profile, store, selected := s.desk, s.profile, s.desk.Config.EditProfile, s.desk.Selected()
	if s.isNew {
		store, selected = d.Config.AddProfile, profile.Name
	}
	var notes []string
	edit(d, func() (err error) {
		notes, err = store(profile)
		return err
	}, func(err error) {
		if err != nil {
			retry(d, s.title, err, s.back)
			return
		}
		d.Reconnect(selected)
		d.Tell("Saved " + profile.Name)
		if len(notes) > 0 {
			dialog.Show(d, &dialog.Page{Title: "Saved " + profile.Name, Width: dialog.Narrow, Write: func(doc *widget.Doc) {
				doc.Text(theme.Plain, strings.Join(notes, "\n\n"))
			}})
		}
	})
}
