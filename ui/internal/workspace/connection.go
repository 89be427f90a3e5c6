package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/engine"
	"tidemark/engine/demo"
	"tidemark/profiles"
	"tidemark/ui/internal/task"
)

const (
	connectTimeout = 20 * time.Second
	signInTimeout  = 15 * time.Minute // a person has to type a code into a browser
)

// Link is a profile in use.
type Link struct {
	profiles.Summary
	Tables []*Table
	// Engine and Resolved are set once the profile has been opened.
	Engine   *engine.Engine
	Resolved engine.Profile
	// Contact is the first round trip.
	Contact task.Job[Contact]
	// Runs counts the runs that keep the link open while another profile is selected.
	Runs int
}

// Contact is what a profile's databases said of themselves.
type Contact struct {
	Servers []engine.Server
	// SourceErr is a failure of one of the sources, which leaves the other tables usable.
	SourceErr error
	Demo      bool
}

// Table is a registered table of a Link.
type Table struct {
	engine.Table
	Link   *Link
	Status task.Job[engine.Status]
	// Fresh says that Status has been asked for since the last Touch.
	Fresh bool
	// Polled says that the clock asked for Status, and Counting that the user asked for a full count.
	Polled, Counting bool
	// Cheap says that the pending rows can be counted without a scan.
	Cheap bool
	// Revision grows with each Touch, and Drift with each change that the auto-refresh notices.
	Revision, Drift int
	Marked          bool
	// Activity is "queued" or "running" while this workbench has a run of the table.
	Activity string
}

// Touch has everything about the table read again.
func (t *Table) Touch() {
	t.Fresh = false
	t.Revision++
}

// Touch has every table read again.
func (l *Link) Touch() {
	for _, t := range l.Tables {
		t.Touch()
	}
}

// Offline says why the link cannot be used, or nothing if it can. A nil Link is offline.
func (l *Link) Offline() string {
	switch {
	case l == nil:
		return "There is no profile yet"
	case l.Contact.Ready():
		return ""
	case l.Contact.Done():
		return "Not connected to " + l.Name + ": r tries again"
	}
	return "Still connecting to " + l.Name
}

// Select connects to a profile, and to no other. An unknown name means the default profile.
func (ws *Workspace) Select(name string) {
	ws.Link = nil
	if i := slices.IndexFunc(ws.links, func(l *Link) bool { return l.Name == name && l.Runs > 0 }); i >= 0 {
		ws.Link = ws.links[i]
	} else if len(ws.Profiles) > 0 {
		ws.Link = ws.connect(ws.Profiles[ws.profileIndex(name)])
		ws.links = append(ws.links, ws.Link)
	}
	ws.Sweep()
}

func (ws *Workspace) profileIndex(name string) int {
	if i := slices.IndexFunc(ws.Profiles, func(p profiles.Summary) bool { return p.Name == name }); i >= 0 {
		return i
	}
	return max(slices.IndexFunc(ws.Profiles, func(p profiles.Summary) bool { return p.Default }), 0)
}

// Reconnect starts afresh with a profile after the configuration has changed.
func (ws *Workspace) Reconnect(name string) {
	ws.Profiles = ws.Config.Profiles()
	ws.Select(name)
}

// Selected is the name of the selected profile, if any.
func (ws *Workspace) Selected() string {
	if ws.Link == nil {
		return ""
	}
	return ws.Link.Name
}

func (ws *Workspace) connect(summary profiles.Summary) *Link {
	l, config := &Link{Summary: summary}, ws.Config
	for _, t := range config.Tables(l.Name) {
		l.Tables = append(l.Tables, &Table{Table: t.Table, Link: l})
	}
	var opened *engine.Engine
	var resolved engine.Profile
	l.Contact.Start(ws.Loop, func(ctx context.Context) (c Contact, err error) {
		if resolved, err = config.Resolve(summary.Name); err != nil {
			return c, err
		}
		if opened, err = engine.Open(resolved, ws.Log.Hooks(summary.Name)); err != nil {
			return c, err
		}
		if c.Servers, err = ws.Ping(ctx, opened, resolved); len(c.Servers) > 0 {
			c.SourceErr, err = err, nil
		}
		c.Demo = err == nil && summary.Driver == engine.SQLite && demo.Is(ctx, resolved.Connection.Path)
		if err = errors.Join(err, ctx.Err()); err != nil {
			opened.Close()
			opened = nil
		}
		return c, err
	}, func() { l.Engine, l.Resolved = opened, resolved })
	return l
}

// Ping is Engine.Ping with a time limit. It may be called from any goroutine.
func (ws *Workspace) Ping(ctx context.Context, e *engine.Engine, p engine.Profile) ([]engine.Server, error) {
	byHand := func(s engine.Source) bool { return s.Connection.Auth == "entra-device-code" }
	limit := connectTimeout
	if byHand(engine.Source{Connection: p.Connection}) || slices.ContainsFunc(p.Sources, byHand) {
		limit = signInTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer ws.Log.SetPrompt("")
	servers, err := e.Ping(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		silent := p.Connection
		if n := len(servers); n > 0 {
			silent = p.Sources[n-1].Connection
		}
		err = &engine.Error{
			Message: fmt.Sprintf("%s did not answer within %s", silent, limit),
			Hint:    "Check host and port, and any firewall or VPN between.",
			Err:     err,
		}
	}
	return servers, err
}

// Sweep closes the links that are neither selected nor running anything.
func (ws *Workspace) Sweep() {
	ws.links = slices.DeleteFunc(ws.links, func(l *Link) bool {
		if l == ws.Link || l.Runs > 0 {
			return false
		}
		l.Contact.Stop()
		for _, t := range l.Tables {
			t.Status.Stop()
		}
		if e := l.Engine; e != nil {
			ws.Go(func(context.Context) task.Reply {
				e.Close()
				return nil
			})
		}
		return true
	})
}

// Shutdown cancels all work, lets it roll back, and disconnects.
func (ws *Workspace) Shutdown() {
	const patience = 10 * time.Second
	if !ws.Stop(patience) {
		return // closing would wait for the same server; ending the process frees its locks
	}
	for _, l := range ws.links {
		if l.Engine != nil {
			l.Engine.Close()
		}
	}
}
