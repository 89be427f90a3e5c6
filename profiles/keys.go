package profiles

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"tidemark/engine"
	"tidemark/profiles/internal/yamlfile"
)

// This file lists every key of tidemark.yaml.

const formatVersion = 1

func (f *file) fields() []field {
	return []field{
		versionField(),
		text("default_profile", &f.defaultProfile),
		named("profiles", &f.profiles, func(p *Profile) *string { return &p.Name }, (*Profile).section),
		f.defaults.section(),
		named("tables", &f.tables, func(t *Table) *string { return &t.Name }, func(t *Table) field { return t.section(&f.defaults) }),
	}
}

func versionField() field {
	return scalar("version", checkVersion, func() string { return strconv.Itoa(formatVersion) })
}

func checkVersion(text string) *yamlfile.Problem {
	version, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err == nil && version == formatVersion:
		return nil
	case err == nil && version > formatVersion:
		return problemf(0, "the file has version %s, and this Tidemark reads version %d", text, formatVersion).Advise("Upgrade Tidemark.")
	}
	return problemf(0, "version cannot be %q", text).Advise("Write version: %d.", formatVersion)
}

func checkName(name string) *yamlfile.Problem {
	if name == "" || name != strings.TrimSpace(name) || name[0] == '-' || strings.ContainsFunc(name, unicode.IsControl) {
		return problemf(0, "%q cannot be a name", name).Advise("Use a name that starts with a letter, such as sales.").In("name")
	}
	return nil
}

func (c *Connection) fields() []field {
	exactly := func(text string) *yamlfile.Problem {
		c.Password = text
		return nil
	}
	return []field{
		text("driver", &c.Driver),
		text("path", &c.Path),
		text("url", &c.URL),
		text("host", &c.Host),
		text("port", &c.Port),
		text("instance", &c.Instance),
		text("database", &c.Database),
		text("user", &c.User),
		scalar("password", exactly, func() string { return c.Password }),
		text("auth", &c.Auth),
		text("encrypt", &c.Encrypt),
		text("trust_server_certificate", &c.TrustServerCertificate),
		text("certificate", &c.Certificate),
	}
}

func (p *Profile) fields() []field {
	return append(p.Connection.fields(),
		toggle("production", &p.Production),
		toggle("read_only", &p.ReadOnly),
		toggle("no_bulk_copy", &p.NoBulkCopy),
		sqlName("state_schema", &p.StateSchema),
		checked(text("lock_timeout", &p.LockTimeout), func() *yamlfile.Problem {
			_, problem := parseLockTimeout(p.LockTimeout)
			return problem
		}),
		named("sources", &p.Sources, func(s *Source) *string { return &s.Name }, (*Source).section),
		control(&p.Control),
	)
}

func (p *Profile) section() field {
	return checked(section(fmt.Sprintf("profile %q", p.Name), p.fields()...), p.normalize)
}

func (s *Source) section() field {
	return checked(section(fmt.Sprintf("source %q", s.Name), s.fields()...), s.normalize)
}

func controlFields(c *engine.Control) []field {
	return []field{
		sqlName("table", &c.Table),
		sqlName("name_column", &c.NameColumn),
		sqlName("watermark_column", &c.WatermarkColumn),
	}
}

func control(value **engine.Control) field {
	read := func(n *yaml.Node) error {
		*value = new(engine.Control)
		fields := controlFields(*value)
		return checked(section("control", fields...), func() *yamlfile.Problem { return require("control", fields...) }).read(n)
	}
	write := func() *yaml.Node {
		if *value == nil {
			return nil
		}
		return section("control", controlFields(*value)...).write()
	}
	return field{"control", read, write}
}

func require(where string, fields ...field) *yamlfile.Problem {
	for _, f := range fields {
		if f.write() == nil {
			return problemf(0, "%s has no %s", where, f.key).Advise("Add the key %s.", f.key).In(f.key)
		}
	}
	return nil
}

// require asks for what a table cannot do without. For a key or a watermark, it names the mode that can.
func (t *Table) require(where string) *yamlfile.Problem {
	switch {
	case t.Source == "" && t.Query == "":
		return problemf(0, "%s has no source", where).Advise("Add the key source, or query.").In("source")
	case t.Target == "":
		return problemf(0, "%s has no target", where).Advise("Add the key target.").In("target")
	case len(t.Key) == 0 && t.Mode != engine.ModeReplace:
		return problemf(0, "%s has no key", where).Advise("Add key: with the columns that identify a row, or mode: replace if there are none.").In("key")
	case t.Watermark == "" && t.Incremental():
		return problemf(0, "%s has no watermark", where).Advise("Add watermark: with a column that grows when a row changes, or mode: compare if there is none.").In("watermark")
	}
	return nil
}

func (t *Table) fields() []field {
	return []field{
		sqlName("source", &t.Source),
		text("query", &t.Query),
		sqlName("target", &t.Target),
		choice("mode", &t.Mode, string(engine.ModeWatermark), string(engine.ModeCompare), string(engine.ModeReplace)),
		names("key", &t.Key),
		sqlName("watermark", &t.Watermark),
		text("from", &t.From),
		names("profiles", &t.Profiles),
		sqlName("staging", &t.Staging),
		columns(&t.Columns),
		names("exclude", &t.Exclude),
		text("where", &t.Where),
		text("lookback", &t.Lookback),
		text("timezone", &t.Timezone),
		section("deletes", deletesFields(&t.Deletes)...),
		choice("on_new_column", &t.OnNewColumn, string(engine.WarnOnNewColumn), string(engine.AddNewColumn), string(engine.FailOnNewColumn)),
		count("batch_rows", &t.BatchRows),
		choice("strategy", &t.Strategy, string(engine.Merge), string(engine.UpdateInsert)),
		names("tags", &t.Tags),
		names("depends_on", &t.DependsOn),
		duration("max_age", &t.MaxAge),
		section("audit", auditFields(&t.Audit)...),
		scd2(&t.SCD2),
		statements("before_sql", &t.BeforeSQL),
		statements("after_sql", &t.AfterSQL),
		statements("checks", &t.Checks),
		choice("on_bad_row", &t.OnBadRow, string(engine.FailOnBadRow), string(engine.RejectBadRow)),
		count("max_rejects", &t.MaxRejects),
		duration("journal", &t.Journal),
	}
}

func (t *Table) section(d *defaults) field {
	where := fmt.Sprintf("table %q", t.Name)
	own := section(where, t.fields()...)
	read := func(entry *yaml.Node) error {
		if err := own.read(entry); err != nil {
			return err
		}
		return d.fill(t, entry)
	}
	return checked(field{own.key, read, own.write}, func() *yamlfile.Problem { return t.require(where) })
}

func deletesFields(d *engine.Deletes) []field {
	return []field{text("when", &d.When), optionalToggle("missing", &d.Missing), duration("every", &d.Every), sqlName("target_flag", &d.TargetFlag)}
}

func auditFields(a *engine.Audit) []field {
	return []field{sqlName("inserted_at", &a.InsertedAt), sqlName("updated_at", &a.UpdatedAt), sqlName("run_id", &a.RunID)}
}

func scd2Fields(v *engine.SCD2) []field {
	return []field{sqlName("valid_from", &v.ValidFrom), sqlName("valid_to", &v.ValidTo), sqlName("current", &v.Current), names("track", &v.Track)}
}

// scd2 is a switch, or the settings of one that is on.
func scd2(value **engine.SCD2) field {
	read := func(n *yaml.Node) error {
		if *value = new(engine.SCD2); n.Kind != yaml.ScalarNode {
			return section("scd2", scd2Fields(*value)...).read(n)
		}
		var on bool
		err := toggle("scd2", &on).read(n)
		if !on {
			*value = nil
		}
		return err
	}
	write := func() *yaml.Node {
		if *value == nil {
			return nil
		}
		return cmp.Or(section("scd2", scd2Fields(*value)...).write(), yamlfile.Scalar("true"))
	}
	return field{"scd2", read, write}
}

func columnFields(c *engine.Column) []field {
	return []field{sqlName("name", &c.Name), sqlName("from", &c.From), text("expr", &c.Expr)}
}

func columns(list *[]engine.Column) field {
	read := func(n *yaml.Node) error {
		if *list = nil; n.Kind == yaml.SequenceNode {
			return readColumns(n, list)
		}
		if n.Kind == yaml.MappingNode {
			return problemf(n.Line, "columns needs a list").Advise("Start each column with a dash: - id, or - {name: total, from: amount}.")
		}
		for _, name := range splitNames(n.Value) {
			*list = append(*list, engine.Column{Name: name})
		}
		return nil
	}
	write := func() *yaml.Node {
		sequence := &yaml.Node{Kind: yaml.SequenceNode}
		for _, c := range *list {
			item := yamlfile.Scalar(c.Name)
			if c.From != "" || c.Expr != "" {
				item = section("a column", columnFields(&c)...).write()
				item.Style = yaml.FlowStyle
			}
			sequence.Content = append(sequence.Content, item)
		}
		return unlessEmpty(sequence)
	}
	return field{"columns", read, write}
}

func readColumns(sequence *yaml.Node, list *[]engine.Column) error {
	*list = make([]engine.Column, len(sequence.Content))
	for i, item := range sequence.Content {
		c, item := &(*list)[i], yamlfile.Follow(item)
		f := sqlName("columns", &c.Name)
		if item.Kind == yaml.MappingNode {
			f = section("a column", columnFields(c)...)
		}
		if err := f.read(item); err != nil {
			return err
		}
		if c.Name == "" {
			return problemf(item.Line, "a column has no name").Advise("Add the key name.").In("columns")
		}
	}
	return nil
}
