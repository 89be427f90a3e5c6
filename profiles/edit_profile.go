package profiles

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/engine"
	"tidemark/profiles/internal/secret"
	"tidemark/profiles/internal/yamlfile"
)

// AddProfile saves a new profile. The notes are for the user: they say where a password went.
// An error's Field names the key at fault, where there is one.
func (c *Config) AddProfile(p Profile) (notes []string, err error) { return c.AddProfileLike(p, "") }

// AddProfileLike is AddProfile for a copy of the profile named like: get that from Profile, rename
// and change it, and pass it here. The copy keeps each password that was left alone.
func (c *Config) AddProfileLike(p Profile, like string) (notes []string, err error) {
	err = c.edit(func(s *files) (err error) {
		if problem := checkName(p.Name); problem != nil {
			return configError("", problem)
		}
		var original located
		if like != "" {
			if original, err = s.profile(like); err != nil {
				return err
			}
			p = c.withPasswordsOf(p, original.Profile)
		}
		if notes, err = c.saveProfile(s, p, located{file: s.project}); err == nil && like != "" {
			notes = append(notes, s.copyNotes(p, original.Profile)...)
		}
		return err
	})
	return notes, err
}

// copyNotes say what a copy of a profile shares with the original, and what it lacks.
func (s *files) copyNotes(p, original Profile) (notes []string) {
	if _, isReference := secret.AsReference(p.Password); isReference && p.Password == original.Password {
		notes = append(notes, fmt.Sprintf("%s and %s both take their password from %s.", p.Name, original.Name, p.Password))
	}
	limited := slices.DeleteFunc(slices.Clone(s.project.tables), func(t Table) bool { return !t.belongsTo(original.Name) || t.belongsTo(p.Name) })
	if len(limited) > 0 {
		notes = append(notes, fmt.Sprintf("These tables do not run on %s until their `profiles` name it: %s.", p.Name, strings.Join(tableNames(limited), ", ")))
	}
	return notes
}

// EditProfile changes the profile named p.Name: get it from Profile, change it, and pass it back.
func (c *Config) EditProfile(p Profile) (notes []string, err error) {
	tables := c.Tables(p.Name)
	err = c.edit(func(s *files) error {
		saved, err := s.profile(p.Name)
		if err != nil {
			return err
		}
		p.Name = saved.Name
		if err := refuseOrphans(tables, saved.Profile, p); err != nil {
			return configError("", err)
		}
		notes, err = c.saveProfile(s, p, saved)
		return err
	})
	return notes, err
}

// saveProfile adds p if saved has no name.
func (c *Config) saveProfile(s *files, p Profile, saved located) (notes []string, err error) {
	isNew := saved.Name == ""
	// The keyring is touched only for settings that will be accepted.
	draft := p.separateTyped(saved.Profile, func(typedPassword) string { return "${PASSWORD}" })
	if err := c.checkProfile(s, located{draft, saved.file}, isNew); err != nil {
		return nil, configError("", err)
	}
	p = p.separateTyped(saved.Profile, func(typed typedPassword) string {
		reference, note := c.keep(typed, saved.file)
		notes = append(notes, note)
		return reference
	})
	err = c.update(saved.file.path, func(f *file, d *yamlfile.Document) error {
		if !isNew {
			return d.Patch([]string{"profiles", p.Name}, saved.section().write(), p.section().write())
		}
		if err := refuseTakenProfile(f, p.Name); err != nil {
			return err
		}
		// A second profile must not change what a command without --profile works on.
		if only, err := (&files{f, s.user}).profile(""); err == nil && f.defaultProfile == "" && !p.Default && only.Name != p.Name {
			if err := d.Patch([]string{"default_profile"}, nil, yamlfile.Scalar(only.Name)); err != nil {
				return err
			}
		}
		return d.Patch([]string{"profiles", p.Name}, nil, p.section().write())
	})
	if err != nil {
		c.forget(p)
		return nil, err
	}
	c.forget(saved.Profile)
	return notes, c.setDefault(p.Name, p.Default)
}

func (c *Config) checkProfile(s *files, p located, isNew bool) error {
	if isNew {
		if err := refuseTakenProfile(s.project, p.Name); err != nil {
			return err
		}
	}
	reread := Profile{Name: p.Name}
	if err := reread.section().read(written(p.section())); err != nil {
		return err
	}
	resolved, complete, err := c.resolveWithoutSecrets(s, p)
	switch {
	case !complete:
		return nil
	case err != nil:
		return err
	}
	return opens(resolved)
}

// resolveWithoutSecrets is for checks. It is not complete where a variable is set only where the profile runs.
func (c *Config) resolveWithoutSecrets(s *files, p located) (_ engine.Profile, complete bool, _ error) {
	p.Profile = p.clone()
	for _, connection := range p.connections() {
		if *connection = connection.withPasswordApart(); connection.Password != "" {
			connection.Password = Hidden
		}
	}
	complete = true
	resolved, err := p.unsaved().resolve(func(r secret.Reference) (string, error) {
		value, err := c.lookup(s, p.file)(r)
		complete = complete && err == nil
		return value, err
	})
	return resolved, complete, err
}

// refuseOrphans keeps an edit from taking away a source that a table reads from.
func refuseOrphans(tables []Table, before, after Profile) error {
	for _, t := range tables {
		read := func(s Source) bool { return strings.EqualFold(s.Name, t.From) }
		if slices.ContainsFunc(before.Sources, read) && !slices.ContainsFunc(after.Sources, read) {
			return problemf(0, "table %q reads from %q", t.Name, t.From).Advise("Remove the table first.")
		}
	}
	return nil
}

func refuseTakenProfile(f *file, name string) error {
	if slices.ContainsFunc(f.profiles, func(p Profile) bool { return strings.EqualFold(p.Name, name) }) {
		return problemf(0, "%s has a profile %q already", shortPath(f.path), name).Advise("Choose another name, or change it with `tidemark profile edit`.").In("name")
	}
	return nil
}

func (c *Config) setDefault(name string, isDefault bool) error {
	if strings.EqualFold(c.current.Load().project.defaultProfile, name) == isDefault {
		return nil
	}
	return c.update(c.path, func(_ *file, d *yamlfile.Document) error {
		if !isDefault {
			return d.Remove("default_profile")
		}
		return d.Patch([]string{"default_profile"}, nil, yamlfile.Scalar(name))
	})
}

// RemoveProfile removes a profile, and its password from the keyring. It refuses while a table is
// limited to that profile alone.
func (c *Config) RemoveProfile(name string) error {
	return c.edit(func(s *files) error {
		p, err := s.profile(name)
		if err != nil {
			return err
		}
		for _, t := range s.project.tables {
			if len(t.Profiles) == 1 && t.belongsTo(p.Name) {
				return s.project.errorAt(problemf(0, "table %q runs on profile %q alone", t.Name, p.Name).
					Advise("Remove the table first, or change its profiles.").In("profiles"), "tables", t.Name)
			}
		}
		err = c.update(p.file.path, func(f *file, d *yamlfile.Document) error { return removeProfile(f, d, p.Name) })
		if err != nil {
			return err
		}
		c.forget(p.Profile)
		if _, err := c.current.Load().profile(p.Name); err != nil {
			return c.setDefault(p.Name, false)
		}
		return nil
	})
}

func removeProfile(f *file, d *yamlfile.Document, name string) error {
	for _, t := range f.tables {
		kept := slices.DeleteFunc(slices.Clone(t.Profiles), func(other string) bool { return strings.EqualFold(other, name) })
		if err := d.Patch([]string{"tables", t.Name, "profiles"}, names("", &t.Profiles).write(), names("", &kept).write()); err != nil {
			return err
		}
	}
	if strings.EqualFold(f.defaultProfile, name) {
		if err := d.Remove("default_profile"); err != nil {
			return err
		}
	}
	return d.Remove("profiles", name)
}
