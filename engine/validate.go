package engine

import (
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/schema"
	mark "tidemark/engine/internal/watermark"
)

// maxNameLength is the size of the ledger's column for a table's name.
const maxNameLength = 128

// Validate checks what can be checked without a database. The error's Field is the key at fault.
func (t Table) Validate() error {
	for _, check := range []func() *Error{t.validateNames, t.validateColumns, t.validateOptions} {
		if err := check(); err != nil {
			err.Message = "table " + t.Name + ": " + err.Message
			return err
		}
	}
	return nil
}

func (t Table) validateNames() *Error {
	if t.Name == "" || len([]rune(t.Name)) > maxNameLength {
		return misuse("its name must have 1 to %d characters", maxNameLength).hint("Give it a short name.")
	}
	for _, field := range [][2]string{{"source", t.Source}, {"target", t.Target}, {"staging", t.Staging}} {
		key, text := field[0], field[1]
		if text == "" && key == "staging" {
			continue
		}
		if text == "" {
			return misuse("`%s` is missing", key).in(key).hint("Name the table, such as `%s: dbo.vendas`.", key)
		}
		name, err := schema.ParseName(text)
		if err != nil {
			return misuse("%v", err).in(key).hint("Write schema.table, with brackets or double quotes around a part that holds a dot.")
		}
		if name.Database != "" && key != "source" {
			return misuse("`%s` names a database, but must be in the profile's own", key).in(key).hint("Write schema.table.")
		}
	}
	return nil
}

func (t Table) validateColumns() *Error {
	if len(t.Key) == 0 || slices.Contains(t.Key, "") {
		return misuse("`key` is missing").in("key").hint("Name the column or columns that identify a row, such as `key: [id]`.")
	}
	if t.Watermark == "" {
		return misuse("`watermark` is missing").in("watermark").hint("Name a date, time or ID column that grows when a row changes.")
	}
	if name, repeated := firstRepeated(t.Key); repeated {
		return misuse("`key` lists %s twice", name).in("key").hint("Remove one.")
	}
	var names []string
	for _, c := range t.Columns {
		if c.Name == "" || c.From != "" && c.Expr != "" {
			return misuse("an entry of `columns` needs a name, and at most one of `from` and `expr`").in("columns").
				hint("Write `{name: valor, from: total}` or `{name: cliente, expr: \"UPPER(cliente)\"}`.")
		}
		names = append(names, c.Name)
	}
	if name, repeated := firstRepeated(names); repeated {
		return misuse("`columns` lists %s twice", name).in("columns").hint("Remove or rename one.")
	}
	return nil
}

func firstRepeated(names []string) (string, bool) {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return name, true
		}
	}
	return "", false
}

func (t Table) validateOptions() *Error {
	if _, err := mark.ParseSpan(t.Lookback); t.Lookback != "" && err != nil {
		return misuse("`lookback`: %v", err).in("lookback").hint("Write `lookback: 5m`, or for IDs `lookback: 1000`.")
	}
	if _, err := time.LoadLocation(t.Timezone); err != nil || t.Timezone == "Local" {
		return misuse("%q is not a time zone", t.Timezone).in("timezone").hint("Use an IANA name, such as Europe/Lisbon or UTC.")
	}
	if !slices.Contains([]NewColumnPolicy{"", WarnOnNewColumn, AddNewColumn, FailOnNewColumn}, t.OnNewColumn) {
		return misuse("`on_new_column` cannot be %q", t.OnNewColumn).in("on_new_column").hint("Use warn, add or fail.")
	}
	if !slices.Contains([]Strategy{"", Merge, UpdateInsert}, t.Strategy) {
		return misuse("`strategy` cannot be %q", t.Strategy).in("strategy").hint("Use merge or update_insert.")
	}
	if t.BatchRows < 0 {
		return misuse("`batch_rows` cannot be %d", t.BatchRows).in("batch_rows").hint("Give a number of rows, such as 100000.")
	}
	if strings.ContainsAny(t.Name+t.ownSQL(), "\x00\x01") {
		return misuse("its name or its SQL holds a control character").hint("Remove it.")
	}
	return nil
}

// ownSQL is all the SQL that the user wrote.
func (t Table) ownSQL() string {
	sql := t.Where + "\n" + t.Deletes.When
	for _, c := range t.Columns {
		sql += "\n" + c.Expr
	}
	return sql
}

// parsed reads a name that Validate has passed.
func parsed(text string) schema.Name {
	name, _ := schema.ParseName(text)
	return name
}

func (p Profile) validate() error {
	if p.LockTimeout < 0 {
		return misuse("`lock_timeout` cannot be negative").in("lock_timeout").hint("Give a duration, such as 30s.")
	}
	if c := p.Control; c != nil {
		if _, err := schema.ParseName(c.Table); err != nil || c.NameColumn == "" || c.WatermarkColumn == "" {
			return misuse("`control` needs a table, a name_column and a watermark_column").in("control").
				hint("For the article's they are dbo.controlo_carga, tabela_origem and ultimo_watermark.")
		}
	}
	for _, t := range p.Tables {
		if err := t.Validate(); err != nil {
			return err
		}
	}
	for _, t := range p.Tables {
		if t.Staging == "" {
			continue
		}
		if err := p.checkStaging(t, parsed(t.Staging), false); err != nil {
			return err
		}
	}
	return nil
}

// checkStaging refuses a staging table that has another use, since each run empties it. Once the
// staging's schema is known, a name without a schema is taken to be in it.
func (p Profile) checkStaging(t Table, staging schema.Name, schemaKnown bool) error {
	clashes := func(text string) bool {
		name := parsed(text)
		sameSchema := strings.EqualFold(name.Schema, staging.Schema) || schemaKnown && (name.Schema == "" || staging.Schema == "" && strings.EqualFold(name.Schema, "main"))
		return text != "" && strings.EqualFold(name.Table, staging.Table) && sameSchema
	}
	use := ""
	for _, other := range p.Tables {
		switch {
		case other.From == "" && clashes(other.Source):
			use = "the source of " + other.Name
		case clashes(other.Target):
			use = "the target of " + other.Name
		case other.Name != t.Name && clashes(other.Staging):
			use = "the staging of " + other.Name
		}
	}
	if p.Control != nil && clashes(p.Control.Table) || isLedgerTable(staging) {
		use = "a control table"
	}
	if use == "" {
		return nil
	}
	return misuse("table %s: the staging %s is also %s, and each run would empty it", t.Name, t.Staging, use).in("staging").
		hint("Give it a staging table of its own, or leave `staging` out.")
}
