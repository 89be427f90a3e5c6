package config

import (
	"strings"

	"tidemark/engine/internal/schema"
)

// The tables in which Tidemark keeps its state.
const (
	VersionTable = "tidemark_version"
	StateTable   = "tidemark_state"
	RunsTable    = "tidemark_runs"
)

// IsStateTable reports whether a table is one of Tidemark's own, which no load may use.
func IsStateTable(name schema.Name) bool {
	table := strings.ToLower(name.Table[strings.LastIndex(name.Table, ".")+1:])
	return table == VersionTable || table == StateTable || table == RunsTable
}
