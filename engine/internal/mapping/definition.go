package mapping

import (
	"encoding/json"
	"slices"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Definition is what a load was made of. It is stored with the watermark, as JSON, so that the next
// run can tell what changed.
type Definition struct {
	Source string `json:"source"`
	// Database identifies the source's database, if that is not the target's.
	Database  string   `json:"database,omitempty"`
	Key       []string `json:"key"`
	Watermark string   `json:"watermark"`
	// Mode is empty for a table that is loaded by its watermark.
	Mode    string `json:"mode,omitempty"`
	Where   string `json:"where,omitempty"`
	Deletes string `json:"deletes,omitempty"`
	// Listed is the configuration's `columns`; empty means all of them.
	Listed []string `json:"listed,omitempty"`
	// SQL is the user's own.
	SQL     string         `json:"sql,omitempty"`
	Columns []loadedColumn `json:"columns"`
	// Query has single spaces for its layout.
	Query string `json:"query,omitempty"`
	// Current is the column that marks the open versions, if the target keeps any.
	Current string `json:"current,omitempty"`
	// Journal names the table's journal, and Rejects says that rows may have been set aside.
	Journal string `json:"journal,omitempty"`
	Rejects bool   `json:"rejects,omitempty"`
}

type loadedColumn struct {
	Name    string `json:"name"`
	From    string `json:"from,omitempty"`
	Type    string `json:"type"`
	Narrow  bool   `json:"narrow,omitempty"`
	NotNull bool   `json:"not_null,omitempty"`
	Late    bool   `json:"late,omitempty"`
}

// Define describes a mapping.
func Define(m *Mapping) Definition {
	t := m.Config
	d := Definition{
		Source: t.Source, Database: m.SourceDatabase, Key: m.KeyNames(), Watermark: t.Watermark, Where: strings.TrimSpace(t.Where),
		Deletes: strings.TrimSpace(t.Deletes.When + " " + t.Deletes.TargetFlag), SQL: t.OwnSQL(),
		Journal: t.JournalName(), Rejects: t.Rejects(),
	}
	current, _ := m.Stamp(config.Current)
	d.Query, d.Current = strings.Join(strings.Fields(sqlgen.WithoutSemicolons(t.Query)), " "), current.Name
	if !t.Incremental() {
		d.Mode = t.Mode
	}
	for _, c := range t.Columns {
		name := strings.ToLower(schema.Unquote(c.Name) + " " + schema.Unquote(c.From))
		d.Listed = append(d.Listed, strings.TrimSpace(name+c.Expr))
	}
	slices.Sort(d.Listed)
	slices.Sort(d.Key)
	for _, f := range m.Fields {
		d.Columns = append(d.Columns, loadedColumn{Name: f.Name, From: f.Column, Type: f.Origin.Native, Narrow: f.Lossy, NotNull: f.KeepsNotNull, Late: f.Late})
	}
	return d
}

// ParseDefinition reads a stored definition. It gives nil before the first load.
func ParseDefinition(stored string) *Definition {
	var d Definition
	if json.Unmarshal([]byte(stored), &d) != nil {
		return nil
	}
	return &d
}

// String is the form in which a definition is stored.
func (d Definition) String() string {
	text, _ := json.Marshal(d) // Strings and booleans always encode.
	return string(text)
}
