// Package register proposes how to load tables that are not registered yet, from what the catalogs say of them.
package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/table"
)

// Suggestion is how a source table could be loaded.
type Suggestion struct {
	Columns []schema.Column
	// Key is the primary key or a unique index. Watermarks are the columns that could be one, the likeliest first.
	Key, Watermarks []string
	// Evident is the column that evidently tracks modification, or is empty.
	Evident string
	// Mode is safe without a person's word.
	Mode string
	// IncreasingID is a column that shows new rows but no updates, or is empty.
	IncreasingID string
	// Why gives the reasons for the Mode.
	Why string
}

// Suggest looks at one table of the database that from names, which is the profile's own if it is empty.
func Suggest(ctx context.Context, r *table.Registry, from, source string) (Suggestion, error) {
	name, err := schema.ParseName(source)
	if err != nil {
		return Suggestion{}, problem.Misuse("%v", err).In("source").Advise("Write schema.table.")
	}
	return table.WithConn(ctx, r, from, func(c *conn.Reader) (Suggestion, error) {
		described, err := c.Tables(ctx, name)
		if err != nil {
			return Suggestion{}, err
		}
		if !described[0].Exists {
			return Suggestion{}, mapping.NoSuchSource(ctx, c, source, described[0].Name).Because(problem.ErrConfig).In("source")
		}
		return suggest(described[0]), nil
	})
}

// SuggestQuery is Suggest for a query, which has no key that a catalog knows of.
func SuggestQuery(ctx context.Context, r *table.Registry, from, query string) (Suggestion, error) {
	return table.WithConn(ctx, r, from, func(c *conn.Reader) (Suggestion, error) {
		_, columns, err := mapping.DescribeQuery(ctx, c, query)
		if refusal, ok := errors.AsType[*problem.Error](err); ok {
			err = refusal.Because(problem.ErrConfig).In("query")
		}
		s := suggest(schema.Table{Columns: columns})
		s.Why = "A query has no key unless it is given one."
		return s, err
	})
}

func suggest(t schema.Table) Suggestion {
	index := bestKey(t)
	s := Suggestion{Columns: t.Columns, Key: index.Columns}
	rank := func(c schema.Column) likelihood { return likelihoodOf(t, c, s.Key) }
	candidates := slices.DeleteFunc(slices.Clone(t.Columns), func(c schema.Column) bool { return rank(c) == never })
	slices.SortStableFunc(candidates, func(a, b schema.Column) int { return cmp.Compare(rank(b), rank(a)) })
	s.Watermarks = schema.Table{Columns: candidates}.ColumnNames()
	if i := slices.IndexFunc(candidates, func(c schema.Column) bool { return rank(c) == increasingID }); i >= 0 {
		s.IncreasingID = candidates[i].Name
	}

	if len(candidates) > 0 && rank(candidates[0]) >= modificationTime {
		s.Evident = candidates[0].Name
	}
	key := "a unique index"
	if index.Primary {
		key = "the primary key"
	}
	switch {
	case s.Key == nil:
		s.Mode, s.Why = config.ReplaceMode, "It has no primary key or unique index."
	case !index.Primary && allowsNull(t, index):
		s.Mode, s.Why = config.ReplaceMode, fmt.Sprintf("Its only unique index (%s) allows NULL.", strings.Join(s.Key, ", "))
	case s.Evident != "":
		s.Mode, s.Why = config.WatermarkMode, fmt.Sprintf("The key is %s, and %s tracks changes.", key, s.Evident)
	case len(candidates) > 0 && rank(candidates[0]) >= increasingID:
		s.Mode, s.Why = config.CompareMode, fmt.Sprintf("The key is %s. No column evidently tracks changes, and an ID or a business date would miss updates.", key)
	default:
		s.Mode, s.Why = config.CompareMode, fmt.Sprintf("The key is %s. No column tracks changes.", key)
	}
	return s
}

// bestKey prefers the primary key, and then a unique index that allows no NULL.
func bestKey(t schema.Table) (best schema.Index) {
	for _, index := range t.Indexes {
		usable := index.Unique && !slices.Contains(index.Columns, "")
		if index.Primary || usable && !best.Primary && (best.Columns == nil || allowsNull(t, best) && !allowsNull(t, index)) {
			best = index
		}
	}
	return best
}

func allowsNull(t schema.Table, index schema.Index) bool {
	return slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.Nullable && slices.Contains(index.Columns, c.Name) })
}

// likelihood is how good a watermark a column would make.
type likelihood int

const (
	never likelihood = iota
	anyNumber
	increasingID
	anyDate
	// someChange is a date such as that of a price's or a password's change, which other updates leave alone.
	someChange
	modificationTime
	rowVersion
)

// The words of a modification time's name, in English, Portuguese and Spanish.
const (
	changeWords = `modif(ied|y|ication|icad[oa]|ica[cç][aã]o|icaci[oó]n)?|mod|upd(ated?)?|changed?|edit(ed)?|write|alter(ed|ad[oa]|a[cç][aã]o)|ac?tualiza(d[oa]|[cç][aã]o|ci[oó]n)`
	timeWords   = `date|time|stamp|at|on|when|utc|dt|ts|data|hora|dh|fecha|em|en`
	otherWords  = `last|row|record|rec|sys|system|de|da|[uú]ltim[oa]|ult`
)

var (
	onlyModification = regexp.MustCompile(fmt.Sprintf(`^(%[1]s|%[2]s)*(%[3]s)(%[1]s|%[2]s)*$`, timeWords, otherWords, changeWords))
	namesChange      = regexp.MustCompile(`(?i)modif|updat|chang|alter|atualiz|actualiz|edit`)
	namesTime        = regexp.MustCompile(`(?i)dat[ae]|time|creat|_at$|_em$|^ts$`)
)

// letters drops all that separates the words of a name.
func letters(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }), "")
}

func likelihoodOf(t schema.Table, c schema.Column, key []string) likelihood {
	name := letters(c.Name)
	ownPrefix := strings.TrimSuffix(letters(t.Name.Table), "s")
	// A column of the key cannot change without making another row.
	modification := (onlyModification.MatchString(name) || onlyModification.MatchString(strings.TrimPrefix(name, ownPrefix))) && !slices.Contains(key, c.Name)
	dated := c.Type.Kind.Dated() || c.Type.TextDate && c.Type.Kind != schema.Bool && !c.Type.Kind.Numeric() && (namesTime.MatchString(c.Name) || namesChange.MatchString(c.Name))
	switch {
	case c.Type.Kind == schema.RowVersion:
		return rowVersion
	case modification && (dated || c.Type.Kind == schema.Int && namesTime.MatchString(c.Name)):
		return modificationTime
	case dated && namesChange.MatchString(c.Name):
		return someChange
	case dated:
		return anyDate
	case c.Type.Kind == schema.Int && (c.Identity || slices.Equal(key, []string{c.Name})):
		return increasingID
	case c.Type.Kind == schema.Int:
		return anyNumber
	default:
		return never
	}
}
