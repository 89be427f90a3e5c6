package profiles

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tidemark/engine"
	"tidemark/profiles/internal/spelling"
	"tidemark/profiles/internal/yamlfile"
)

// AddTable registers a table. One that reads from a source is limited to the profiles that have it.
// What it leaves empty comes from the defaults, unless it was made from Defaults and then emptied.
func (c *Config) AddTable(t Table) error { return c.AddTables([]Table{t}, "") }

// AddTables registers all the tables or none. Several get one line each, and what they share goes
// into the defaults, as does the template that their targets were made from, if there is one.
func (c *Config) AddTables(tables []Table, targetTemplate string) error {
	return c.editTables(func(s *files, f *file, d *yamlfile.Document) error {
		shared := f.defaults.extendedFor(tables, f.tables, targetTemplate)
		if err := d.Patch([]string{"defaults"}, f.defaults.section().write(), shared.section().write()); err != nil {
			return err
		}
		taken, entries := tableNames(f.tables), &yaml.Node{Kind: yaml.MappingNode}
		for _, t := range tables {
			if problem := checkName(t.Name); problem != nil {
				return problem
			}
			if slices.ContainsFunc(taken, func(name string) bool { return strings.EqualFold(name, t.Name) }) {
				return problemf(0, "table %q is registered already", t.Name).Advise("Choose another name, or change it with `tidemark table edit`.").In("name")
			}
			if len(t.Profiles) == 0 && t.From != "" {
				t.Profiles = s.profilesWithSource(t.From)
			}
			entry := shared.entry(t, t.Inherited)
			if len(tables) > 1 {
				entry.Style = yaml.FlowStyle
			}
			taken, entries.Content = append(taken, t.Name), append(entries.Content, yamlfile.Scalar(t.Name), entry)
		}
		if len(f.tables) == 0 {
			return d.Patch([]string{"tables"}, nil, entries)
		}
		return d.Patch([]string{"tables"}, &yaml.Node{Kind: yaml.MappingNode}, entries)
	}, tableNames(tables))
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

// EditTables changes tables in place: get each from Table, change it, and pass it back. Only the
// keys that differ are written. A table cannot be renamed, since its state is kept under its name.
func (c *Config) EditTables(tables ...Table) error {
	return c.editTables(func(_ *files, f *file, d *yamlfile.Document) error {
		for _, t := range tables {
			saved, err := f.table(t.Name)
			if err != nil {
				return err
			}
			t.Name = saved.Name
			if err := f.patchTable(d, saved, t); err != nil {
				return err
			}
		}
		return nil
	}, tableNames(tables))
}

func (f *file) patchTable(d *yamlfile.Document, saved, t Table) error {
	before := saved.fields()
	for i, field := range t.fields() {
		was, path := before[i].write(), []string{"tables", t.Name, field.key}
		// A template must not move the target along with the source.
		if yamlfile.Same(was, field.write()) && (t.Source == saved.Source || field.key != "target") {
			continue
		}
		if own, found := yamlfile.Find(f.root, path...); !found {
			was = nil
		} else if was == nil {
			was = own.Value
		}
		now, _ := yamlfile.Find(f.defaults.entry(t, []string{field.key}), field.key)
		if err := d.Patch(path, was, now.Value); err != nil {
			return err
		}
	}
	return nil
}

// RemoveTable takes a table out of the file. Its target and its state stay in the database.
func (c *Config) RemoveTable(name string) error { return c.RemoveTables(name) }

// RemoveTables removes all the tables or none. It refuses to leave a table without one that it depends on.
func (c *Config) RemoveTables(names ...string) error {
	return c.editTables(func(_ *files, f *file, d *yamlfile.Document) error {
		for _, name := range names {
			t, err := f.table(name)
			if err == nil {
				err = d.Remove("tables", t.Name)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, nil)
}

// editTables saves a change only if the tables that it names are valid, and all that worked before still does.
func (c *Config) editTables(change func(*files, *file, *yamlfile.Document) error, names []string) error {
	return c.edit(func(s *files) error {
		var refusal error
		err := c.update(c.path, func(f *file, d *yamlfile.Document) error {
			if refusal = change(s, f, d); refusal == nil {
				refusal = c.checkChange(&files{f, s.user}, d, names)
			}
			return refusal
		})
		if refusal != nil {
			return configError("", refusal) // Its line would be that of a file which was never saved.
		}
		return err
	})
}

func (c *Config) checkChange(before *files, d *yamlfile.Document, names []string) error {
	changed := &file{path: before.project.path, dotenv: before.project.dotenv}
	if err := changed.read(d.Root()); err != nil {
		return err
	}
	changed.root = new(yaml.Node)
	after := &files{changed, before.user}
	for _, name := range names {
		t, err := changed.table(name)
		if err == nil {
			err = after.checkTable(t)
		}
		if err != nil {
			return err
		}
	}
	all, _ := after.profiles()
	for _, p := range all {
		if err := c.checkTablesOn(after, p); err != nil && c.checkTablesOn(before, p) == nil {
			return err
		}
	}
	return nil
}

func (s *files) checkTable(t Table) error {
	if err := t.Validate(); err != nil {
		return err
	}
	for _, name := range t.Profiles {
		if _, err := s.profile(name); err != nil {
			return asProblem(err).In("profiles")
		}
	}
	all, _ := s.profiles()
	for _, p := range all {
		if _, err := t.resolve(p.Profile); err != nil && t.belongsTo(p.Name) {
			return err
		}
	}
	return nil
}

// checkTablesOn finds what would stop a profile from opening, as a clash of staging tables does.
func (c *Config) checkTablesOn(s *files, p located) (err error) {
	var tables []engine.Table
	if tables, err = s.tablesOf(p.Profile); err != nil {
		return err
	}
	resolved, _, connectionErr := c.resolveWithoutSecrets(s, p)
	if resolved.Tables = tables; connectionErr == nil {
		return opens(resolved)
	}
	return nil
}
