package profiles

import (
	"slices"
	"strings"

	"tidemark/engine"
	"tidemark/profiles/internal/spelling"
	"tidemark/profiles/internal/yamlfile"
)

// AddTable registers a table. One that reads from a source is limited to the profiles that have it.
func (c *Config) AddTable(t Table) error {
	return c.edit(func(s *files) error {
		if len(t.Profiles) == 0 && t.From != "" {
			t.Profiles = s.profilesWithSource(t.From)
		}
		if err := c.checkTable(s, t); err != nil {
			return configError("", err)
		}
		return c.update(c.path, func(f *file, d *yamlfile.Document) error {
			if err := refuseTakenTable(f, t.Name); err != nil {
				return err
			}
			return d.Patch([]string{"tables", t.Name}, nil, t.section().write())
		})
	})
}

// profilesWithSource is empty if all profiles have it.
func (s *files) profilesWithSource(source string) (names []string) {
	all, _ := s.profiles()
	for _, p := range all {
		if spelling.Index(p.sourceNames(), source) >= 0 {
			names = append(names, p.Name)
		}
	}
	if len(names) == len(all) {
		return nil
	}
	return names
}

func (c *Config) checkTable(s *files, t Table) error {
	if problem := checkName(t.Name); problem != nil {
		return problem
	}
	if err := refuseTakenTable(s.project, t.Name); err != nil {
		return err
	}
	reread := Table{Table: engine.Table{Name: t.Name}}
	if err := reread.section().read(written(t.section())); err != nil {
		return err
	}
	if err := reread.Validate(); err != nil {
		return err
	}
	for _, name := range t.Profiles {
		if _, err := s.profile(name); err != nil {
			return asProblem(err).In("profiles")
		}
	}
	all, _ := s.profiles()
	for _, p := range all {
		if !t.belongsTo(p.Name) {
			continue
		}
		if err := c.checkTableOn(s, p, reread); err != nil {
			return err
		}
	}
	return nil
}

// checkTableOn refuses a table that would stop a profile which opens today, as a clash of staging tables does.
func (c *Config) checkTableOn(s *files, p located, t Table) error {
	table, err := t.resolve(p.Profile)
	if err != nil {
		return err
	}
	resolved, _, connectionErr := c.resolveWithoutSecrets(s, p)
	if resolved.Tables, err = s.tablesOf(p.Profile); connectionErr == nil && err == nil && opens(resolved) == nil {
		resolved.Tables = append(resolved.Tables, table)
		return opens(resolved)
	}
	return nil
}

func refuseTakenTable(f *file, name string) error {
	if slices.ContainsFunc(f.tables, func(t Table) bool { return strings.EqualFold(t.Name, name) }) {
		return problemf(0, "table %q is registered already", name).Advise("Choose another name, or remove it first.").In("name")
	}
	return nil
}

// RemoveTable takes a table out of the file. Its target and its state stay in the database.
func (c *Config) RemoveTable(name string) error {
	return c.edit(func(*files) error {
		t, err := c.Table("", name)
		if err != nil {
			return err
		}
		return c.update(c.path, func(_ *file, d *yamlfile.Document) error { return d.Remove("tables", t.Name) })
	})
}
