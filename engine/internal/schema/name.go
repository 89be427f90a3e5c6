// Package schema describes tables, columns and types in terms that every database shares.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/human"
)

// Name is a table's name without quotes. Database and Schema may be empty.
type Name struct {
	Database, Schema, Table string
}

// ParseName reads up to three dotted parts, each bare or in brackets, double quotes or backticks.
func ParseName(text string) (Name, error) {
	var parts []string
	for rest, more := strings.TrimSpace(text), true; more; {
		part, after, err := cutPart(rest)
		if err != nil {
			return Name{}, fmt.Errorf("the name %q %w", text, err)
		}
		parts = append(parts, part)
		if rest, more = strings.CutPrefix(strings.TrimSpace(after), "."); !more && rest != "" {
			return Name{}, fmt.Errorf("the name %q goes on after its closing quote", text)
		}
	}
	if len(parts) > 3 {
		return Name{}, fmt.Errorf("the name %q has more than three parts", text)
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	if parts[2] == "" || strings.ContainsRune(text, 0) {
		return Name{}, fmt.Errorf("%q is not the name of a table", text)
	}
	return Name{Database: parts[0], Schema: parts[1], Table: parts[2]}, nil
}

func cutPart(text string) (part, rest string, err error) {
	text = strings.TrimSpace(text)
	if strings.IndexAny(text, "[\"`") != 0 {
		part, _, _ = strings.Cut(text, ".")
		return strings.TrimSpace(part), text[len(part):], nil
	}
	part, rest, closed := human.CutQuoted(text)
	if !closed {
		return "", "", errors.New("lacks a closing quote")
	}
	return part, rest, nil
}

// Unquote strips the quotes from a column's name, if it is wholly quoted.
func Unquote(column string) string {
	if part, rest, err := cutPart(column); err == nil && rest == "" && part != "" {
		return part
	}
	return column
}

// String gives a form that ParseName reads back.
func (n Name) String() string {
	return n.Quoted(func(part string) string {
		if !strings.ContainsAny(part, ".[\"`") && part == strings.TrimSpace(part) {
			return part
		}
		return `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	})
}

// Quoted joins the parts that are set, each passed through quote.
func (n Name) Quoted(quote func(string) string) string {
	parts := []string{n.Database, n.Schema, n.Table}
	for parts[0] == "" && len(parts) > 1 {
		parts = parts[1:]
	}
	for i, part := range parts {
		if part != "" {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}

// Find returns the index of the item with the wanted name, or -1. The exact spelling wins; then
// the name without quotes; then the only one that differs in letter case alone.
func Find[T any](items []T, wanted string, name func(T) string) int {
	bare := Unquote(wanted)
	for _, spelling := range []string{wanted, bare} {
		if i := slices.IndexFunc(items, func(item T) bool { return name(item) == spelling }); i >= 0 {
			return i
		}
	}
	folds := func(item T) bool { return strings.EqualFold(name(item), bare) }
	i := slices.IndexFunc(items, folds)
	if i >= 0 && slices.ContainsFunc(items[i+1:], folds) {
		return -1
	}
	return i
}
