// Package config is a profile and its tables as the user wrote them, with the checks that need no
// database. Package engine documents each setting.
package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/watermark"
)

// Table is one registered load.
type Table struct {
	Name, Source, Target     string
	Key                      []string
	Watermark, Mode          string
	From, Staging            string
	Columns                  []Column
	Where                    string
	Lookback, Timezone       string
	Deletes                  Deletes
	OnNewColumn              string
	BatchRows                int
	Strategy                 string
	Exclude, Tags, DependsOn []string
	MaxAge                   time.Duration
	Inherited                []string
	Query                    string
	Audit                    Audit
	SCD2                     *SCD2
	BeforeSQL, AfterSQL      []string
	Checks                   []string
	OnBadRow                 string
	MaxRejects               int
	Journal                  time.Duration
}

// Column is an entry of a table's columns.
type Column struct{ Name, From, Expr string }

// AllColumns is the entry of a table's columns that stands for all those of the source.
const AllColumns = "*"

// IsAll reports whether the entry is AllColumns.
func (c Column) IsAll() bool { return c == Column{Name: AllColumns} }

// ListsColumns reports whether the table loads only the columns that it names.
func (t Table) ListsColumns() bool {
	return len(t.Columns) > 0 && !slices.ContainsFunc(t.Columns, Column.IsAll)
}

// Inherits reports whether the value of a key comes from the defaults, and so is ignored where it does not fit.
func (t Table) Inherits(key string) bool { return slices.Contains(t.Inherited, key) }

// The values of OnNewColumn.
const (
	WarnOnNewColumn = "warn"
	AddNewColumn    = "add"
	FailOnNewColumn = "fail"
)

// The values of Strategy.
const (
	Merge        = "merge"
	UpdateInsert = "update_insert"
)

// Name reads the name of a table that has passed validation.
func Name(text string) schema.Name {
	name, _ := schema.ParseName(text)
	return name
}

// SourceName is what to ask the catalog for. For a query, the answer tells only how its database is read.
func (t Table) SourceName() schema.Name { return Name(cmp.Or(t.Source, "tidemark_query")) }

// SourceTitle names the source in a message.
func (t Table) SourceTitle() string { return cmp.Or(t.Source, "query") }

// OwnSQL is all the SQL that the user wrote for the source, without the space around it.
func (t Table) OwnSQL() string {
	sql := t.Query + "\n" + t.Where + "\n" + t.Deletes.When
	for _, c := range t.Columns {
		sql += "\n" + c.Expr
	}
	return strings.TrimSpace(sql)
}

var subquery = regexp.MustCompile(`(?i)\bselect\b|\bin\s+[^(\s]`)

// NamesTables reports whether the user's SQL may read other tables than the source.
func (t Table) NamesTables() bool { return t.Query != "" || subquery.MatchString(t.OwnSQL()) }

// Validate checks what can be checked without a database.
func (t Table) Validate() error {
	for _, check := range []func() *problem.Error{t.validateNames, t.validateMode, t.validateColumns, t.validateStamps, t.validateOptions, t.validateBadRows, t.validateJournal} {
		if err := check(); err != nil {
			err.Message = "table " + t.Name + ": " + err.Message
			return err
		}
	}
	return nil
}

// MaxNameLength is the size of the state's column for a table's name.
const MaxNameLength = 128

func (t Table) validateNames() *problem.Error {
	if t.Name == "" || len([]rune(t.Name)) > MaxNameLength {
		return problem.Misuse("its name must have 1 to %d characters", MaxNameLength).Advise("Give it a short name.")
	}
	if t.Source != "" && t.Query != "" {
		return problem.Misuse("it has both `source` and `query`").In("query").Advise("Remove one of them.")
	}
	for _, field := range [][2]string{{"source", t.Source}, {"target", t.Target}, {"staging", t.Staging}} {
		key, text := field[0], field[1]
		if text == "" && (key == "staging" || key == "source" && t.Query != "") {
			continue
		}
		if text == "" {
			return problem.Misuse("`%s` is missing", key).In(key).Advise("Name the table, such as `%s: dbo.vendas`.", key)
		}
		name, err := schema.ParseName(text)
		if err != nil {
			return problem.Misuse("%v", err).In(key).Advise("Write schema.table, with brackets or double quotes around a part that holds a dot.")
		}
		if key == "target" && IsStateTable(name) {
			return problem.Misuse("the target %s has the name of one of Tidemark's own tables", text).In(key).Advise("Name another table.")
		}
		if name.Database != "" && key != "source" {
			return problem.Misuse("`%s` names a database, but must be in the profile's own", key).In(key).Advise("Write schema.table.")
		}
	}
	return nil
}

func (t Table) validateColumns() *problem.Error {
	if name, repeated := firstRepeated(t.Key); repeated {
		return problem.Misuse("`key` lists %s twice", name).In("key").Advise("Remove one.")
	}
	var names []string
	for _, c := range t.Columns {
		if c.Name == "" || c.From != "" && c.Expr != "" {
			return problem.Misuse("an entry of `columns` needs a name, and at most one of `from` and `expr`").In("columns").
				Advise("Write `{name: valor, from: total}` or `{name: cliente, expr: \"UPPER(cliente)\"}`.")
		}
		names = append(names, c.Name)
	}
	if name, repeated := firstRepeated(names); repeated {
		return problem.Misuse("`columns` lists %s twice", name).In("columns").Advise("Remove or rename one.")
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

func (t Table) validateOptions() *problem.Error {
	if _, err := watermark.ParseSpan(t.Lookback); t.Lookback != "" && err != nil {
		return problem.Misuse("`lookback`: %v", err).In("lookback").Advise("Write `lookback: 5m`, or for IDs `lookback: 1000`.")
	}
	if _, err := time.LoadLocation(t.Timezone); err != nil || t.Timezone == "Local" {
		return problem.Misuse("%q is not a time zone", t.Timezone).In("timezone").Advise("Use an IANA name, such as Europe/Lisbon or UTC.")
	}
	if !slices.Contains([]string{"", WarnOnNewColumn, AddNewColumn, FailOnNewColumn}, t.OnNewColumn) {
		return problem.Misuse("`on_new_column` cannot be %q", t.OnNewColumn).In("on_new_column").Advise("Use warn, add or fail.")
	}
	if !slices.Contains([]string{"", Merge, UpdateInsert}, t.Strategy) {
		return problem.Misuse("`strategy` cannot be %q", t.Strategy).In("strategy").Advise("Use merge or update_insert.")
	}
	if t.MaxAge < 0 {
		return problem.Misuse("`max_age` cannot be negative").In("max_age").Advise("Give a duration, such as 26h.")
	}
	if i := slices.IndexFunc(t.Tags, func(tag string) bool { return tag == "" || IsGlob(tag) }); i >= 0 {
		return problem.Misuse("%q cannot be a tag", t.Tags[i]).In("tags").Advise("Use a word, such as sales.")
	}
	if t.BatchRows < 0 {
		return problem.Misuse("`batch_rows` cannot be %d", t.BatchRows).In("batch_rows").Advise("Give a number of rows, such as 100000.")
	}
	hooks := slices.Concat(t.BeforeSQL, t.AfterSQL)
	if slices.ContainsFunc(hooks, func(sql string) bool { return strings.Trim(sql, "; \t\r\n") == "" }) {
		return problem.Misuse("`before_sql` or `after_sql` has an empty statement").Advise("Remove it.")
	}
	if strings.ContainsAny(t.Name+t.OwnSQL()+strings.Join(slices.Concat(hooks, t.Checks), ""), "\x00\x01") {
		return problem.Misuse("its name or its SQL holds a control character").Advise("Remove it.")
	}
	return nil
}
