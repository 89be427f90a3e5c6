package setup

import (
	"errors"
	"slices"
	"strings"

	"github.com/charmbracelet/huh"

	"tidemark/engine"
	"tidemark/profiles"
	"tidemark/ui/internal/workspace"
)

// draft is a profile while it is in the form.
type draft struct {
	profiles.Profile
	workspace          *workspace.Workspace
	isNew, moreOptions bool
	like               string
	connection         connection
	control            engine.Control
}

func newDraft(ws *workspace.Workspace, p profiles.Profile) *draft {
	draft := &draft{
		Profile: p, workspace: ws, isNew: p.Name == "", connection: connection{p.Connection},
		moreOptions: p.Control != nil || p.StateSchema != "" || p.LockTimeout != "" || p.NoBulkCopy,
	}
	if p.Control != nil {
		draft.control = *p.Control
	}
	return draft
}

func (p *draft) title() string {
	if p.isNew {
		return "New profile"
	}
	return "Edit " + p.Name
}

func (p *draft) submit() {
	profile := p.Profile
	profile.Name, profile.Connection = strings.TrimSpace(profile.Name), p.connection.settings()
	profile.NoBulkCopy = p.NoBulkCopy && p.connection.isTSQL()
	if profile.Control = nil; p.control.Table != "" {
		profile.Control = new(p.control)
	}
	submission{workspace: p.workspace, title: p.title(), profile: profile, isNew: p.isNew, like: p.like, back: p.ask}.test()
}

func (p *draft) ask() {
	var name []huh.Field
	if p.isNew {
		name = append(name, input("Name", "Such as dev or prod.", &p.Name).Validate(p.unused))
	}
	ask(p.workspace, p.title(), p.submit, append(p.connection.pages(name...), p.use(), p.state(), p.copying())...)
}

func (p *draft) unused(name string) error {
	if slices.ContainsFunc(p.workspace.Profiles, func(s profiles.Summary) bool { return strings.EqualFold(s.Name, strings.TrimSpace(name)) }) {
		return errors.New("there is a profile of that name already")
	}
	return required(name)
}

func (p *draft) use() *huh.Group {
	return huh.NewGroup(
		yesNo("Production", &p.Production),
		yesNo("Read-only", &p.ReadOnly),
		yesNo("Default profile", &p.Default),
		yesNo("More options", &p.moreOptions),
	).Description("On production, destructive actions ask for the table's name. More options has the control table, the state schema, the lock timeout and bulk copy.\n")
}

func (p *draft) state() *huh.Group {
	return huh.NewGroup(
		line("Control table", "optional, e.g. dbo.controlo_carga", &p.control.Table),
		line(" name column", "e.g. tabela_origem", &p.control.NameColumn),
		line(" watermark column", "e.g. ultimo_watermark", &p.control.WatermarkColumn),
		line("State schema", "for Tidemark's tables; default: the login's", &p.StateSchema),
		line("Lock timeout", "default: 15s", &p.LockTimeout),
	).Description("A control table that exists already can keep the watermarks.\n").WithHideFunc(func() bool { return !p.moreOptions })
}

func (p *draft) copying() *huh.Group {
	return huh.NewGroup(yesNo("No bulk copy", &p.NoBulkCopy)).
		Description("Rows from another database can be sent as INSERT statements instead. That is slower, but every server takes it.\n").
		WithHideFunc(func() bool { return !p.moreOptions || !p.connection.isTSQL() })
}
