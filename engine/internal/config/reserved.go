package config

import (
	"regexp"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
)

// The tables in which Tidemark keeps its state.
const (
	VersionTable = "tidemark_version"
	StateTable   = "tidemark_state"
	RunsTable    = "tidemark_runs"
	// DeleteChecksTable is made when a table first follows the rows that have left its source.
	DeleteChecksTable = "tidemark_delete_checks"
	// PausesTable is made when a table is first paused.
	PausesTable = "tidemark_pauses"
	// RejectsTable is made when a table first has `on_bad_row: reject`.
	RejectsTable = "tidemark_rejects"
	// JournalPrefix begins the name of a table's journal.
	JournalPrefix = "tidemark_journal_"
	// LandingPrefix begins the name of a table that one run makes for its bulk copy.
	LandingPrefix = "tidemark_landing_"
)

// IsStateTable reports whether a table is one of Tidemark's own, which no load may use.
func IsStateTable(name schema.Name) bool {
	table := strings.ToLower(name.Table[strings.LastIndex(name.Table, ".")+1:])
	return slices.Contains([]string{VersionTable, StateTable, RunsTable, DeleteChecksTable, PausesTable, RejectsTable}, table) ||
		strings.HasPrefix(table, LandingPrefix) || strings.HasPrefix(table, JournalPrefix)
}

var helperColumn = regexp.MustCompile(`(?i)^tidemark_(action|mark|deleted|pending|versions|twin|rank|least|greatest|matched|changed|probe|side|surplus|start|run|change|fault|row|unfit|broken|(old|same)_\d+)$`)

// IsHelperColumn reports whether a name is that of a column which travels beside the loaded ones.
func IsHelperColumn(name string) bool { return helperColumn.MatchString(name) }
