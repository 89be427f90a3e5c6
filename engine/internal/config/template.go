package config

import (
	"regexp"
	"strings"

	"tidemark/engine/internal/schema"
)

var placeholder = regexp.MustCompile(`\{(schema|table|name)\}`)

// IsTemplate reports whether a name has a placeholder for Expand.
func IsTemplate(text string) bool { return placeholder.MatchString(text) }

// Expand fills in {schema} and {table} from the table's source, and {name} from its own name. A
// source without a schema leaves that part out, with its separator. A query's {table} is the name too.
func (t Table) Expand(template string) string {
	name, err := schema.ParseName(template)
	if err != nil || !IsTemplate(template) {
		return template
	}
	source := Name(t.Source)
	if t.Query != "" {
		source.Table = t.Name
	}
	pairs := []string{"{schema}", source.Schema, "{table}", source.Table, "{name}", t.Name}
	if source.Schema == "" {
		pairs = append([]string{"{schema}_", "", "_{schema}", ""}, pairs...)
	}
	fill := strings.NewReplacer(pairs...).Replace
	return schema.Name{Database: fill(name.Database), Schema: fill(name.Schema), Table: fill(name.Table)}.String()
}
