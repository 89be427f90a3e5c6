package profiles

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tidemark/engine"
	"tidemark/profiles/internal/yamlfile"
)

// defaults are the values that a table takes for the keys that it does not have.
type defaults struct{ Table }

// ownKeys say which table is meant, so no default can stand for them.
var ownKeys = []string{"source", "query", "key"}

// Defaults returns the file's defaults as a table to start a new one from. Its Target and Staging
// may be templates, and Inherited lists the keys that it has.
func (c *Config) Defaults() Table { return c.current.Load().project.defaults.clone() }

func (d *defaults) section() field {
	return checked(section("defaults", d.fields()...), func() *yamlfile.Problem {
		d.Inherited = nil
		for _, f := range d.fields() {
			if f.write() == nil {
				continue
			}
			if slices.Contains(ownKeys, f.key) {
				return problemf(0, "%s cannot have a default", f.key).Advise("Give each table its own.").In(f.key)
			}
			d.Inherited = append(d.Inherited, f.key)
		}
		return d.checkTemplates()
	})
}

var braces = regexp.MustCompile(`\{[^{}]*\}`)

func (d *defaults) checkTemplates() *yamlfile.Problem {
	sample := engine.Table{Name: "name", Source: "schema.table"}
	for _, template := range [][2]string{{"target", d.Target}, {"staging", d.Staging}} {
		if unknown := braces.FindString(sample.Expand(template[1])); unknown != "" {
			return problemf(0, "%s has the unknown placeholder %s", template[0], unknown).Advise("Use {schema}, {table} or {name}.").In(template[0])
		}
	}
	return nil
}

// suitedTo is what is left of the defaults for one table, with their templates filled in.
func (d *defaults) suitedTo(t Table) *Table {
	suited := d.clone()
	suited.Target, suited.Staging = t.Expand(d.Target), t.Expand(d.Staging)
	suited.DependsOn = slices.DeleteFunc(suited.DependsOn, func(selector string) bool {
		_, err := engine.Selection{Tables: []string{selector}}.Among([]engine.Table{t.Table})
		return err == nil // A parent does not wait for itself, nor for its peers.
	})
	if !t.Incremental() {
		suited.Watermark, suited.Lookback = "", ""
	}
	if t.Deletes = d.Deletes; t.Mode == engine.ModeReplace {
		suited.Deletes, suited.SCD2, suited.Journal, suited.OnBadRow = engine.Deletes{}, nil, 0, ""
	} else if !t.FollowsMissing() {
		suited.Deletes.Every = 0
	}
	return &suited
}

// fill gives a table the defaults for the keys that its entry lacks. An empty value is the table's own too.
func (d *defaults) fill(t *Table, entry *yaml.Node) error {
	// The fields come in an order in which the mode and the tags are known before what depends on them.
	for i, f := range t.fields() {
		if _, own := yamlfile.Find(entry, f.key); own || !slices.Contains(d.Inherited, f.key) {
			continue
		}
		if value := d.suitedTo(*t).fields()[i].write(); value != nil {
			if err := f.read(value); err != nil {
				return err
			}
			t.Inherited = append(t.Inherited, f.key)
		}
	}
	t.Target, t.Staging = t.Expand(t.Target), t.Expand(t.Staging)
	return nil
}

// entry writes a table without what the defaults say for it. The cleared keys are written empty if
// the table has no value for them, which keeps their defaults off.
func (d *defaults) entry(t Table, cleared []string) *yaml.Node {
	t.Target, t.Staging = t.Expand(t.Target), t.Expand(t.Staging)
	entry := &yaml.Node{Kind: yaml.MappingNode}
	general, suited := d.fields(), d.suitedTo(t).fields()
	for i, f := range t.fields() {
		value := f.write()
		switch {
		case yamlfile.Same(value, suited[i].write()):
			continue
		case yamlfile.Same(value, general[i].write()) && slices.Contains(t.Inherited, f.key):
			continue
		case value == nil && !slices.Contains(cleared, f.key):
			continue
		case value == nil:
			value = yamlfile.Null()
		}
		entry.Content = append(entry.Content, yamlfile.Scalar(f.key), value)
	}
	return entry
}

// extendedFor adds what several new tables share to the defaults, wherever that changes no other table.
func (d *defaults) extendedFor(added, existing []Table, target string) defaults {
	extended := defaults{d.clone()}
	share := func(key string, value *string, of func(Table) string) {
		if commonest := commonestOf(added, of); *value == "" && commonest != "" {
			*value, extended.Inherited = commonest, append(extended.Inherited, key)
		}
	}
	// A table that needs a target or a watermark has its own already, but one without `from` would change its database.
	share("target", &extended.Target, func(t Table) string {
		if t.Target == t.Expand(target) {
			return target
		}
		return ""
	})
	share("watermark", &extended.Watermark, func(t Table) string { return t.Watermark })
	if !slices.ContainsFunc(slices.Concat(existing, added), func(t Table) bool { return t.From == "" }) {
		share("from", &extended.From, func(t Table) string { return t.From })
	}
	return extended
}

// commonestOf is empty unless two tables or more have the same value.
func commonestOf(tables []Table, value func(Table) string) (commonest string) {
	counts, most := map[string]int{}, 1
	for _, t := range tables {
		v := value(t)
		if counts[v]++; v != "" && counts[v] > most {
			commonest, most = v, counts[v]
		}
	}
	return commonest
}

// checkApart refuses a template that gives two tables one name. Tables may share a target, but only by naming it.
func (d *defaults) checkApart(tables []Table) (culprit Table, _ error) {
	for _, template := range [][2]string{{"target", d.Target}, {"staging", d.Staging}} {
		key, first := template[0], map[string]string{}
		for _, t := range tables {
			name := t.Expand(template[1])
			if name == template[1] || !slices.Contains(t.Inherited, key) {
				continue
			}
			if other, taken := first[strings.ToLower(name)]; taken {
				return t, problemf(0, "the %s %s gives tables %q and %q one name, %s", key, template[1], other, t.Name, name).
					Advise("Put {name} or {schema} in the template, or give one of them its own %s.", key)
			}
			first[strings.ToLower(name)] = t.Name
		}
	}
	return Table{}, nil
}
