package engine

import (
	"context"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// state is a table's row of the ledger, and what else a plan must find unchanged when it runs.
type state struct {
	known               bool
	revision, lastRunID int64
	// watermark, resumeFrom and held are values of the column that column names.
	column                      string
	watermark, resumeFrom, held string
	heldBy                      []string
	definition                  string
	// controlSeen is in the adopted control table now; controlRemembered was there after our last write.
	controlSeen, controlRemembered string
	targetHadRows, targetFilled    bool
	// otherTarget is a target that a table of this name was loaded into before.
	otherTarget string
}

func (e *Engine) ledgerNames() []schema.Name {
	owner := schema.Unquote(e.profile.StateSchema)
	names := []schema.Name{{Schema: owner, Table: sqlgen.VersionTable}, {Schema: owner, Table: sqlgen.StateTable}, {Schema: owner, Table: sqlgen.RunsTable}}
	if e.profile.Control != nil {
		names = append(names, parsed(e.profile.Control.Table))
	}
	return names
}

func isLedgerTable(name schema.Name) bool {
	table := strings.ToLower(name.Table[strings.LastIndex(name.Table, ".")+1:])
	return table == sqlgen.VersionTable || table == sqlgen.StateTable || table == sqlgen.RunsTable
}

// ledger takes the descriptions of ledgerNames.
func (e *Engine) ledger(d sqlgen.Dialect, tables []schema.Table) (sqlgen.Ledger, error) {
	ledger := sqlgen.Ledger{Dialect: d, Version: tables[0], State: tables[1], Runs: tables[2]}
	control := e.profile.Control
	if control == nil {
		return ledger, nil
	}
	table := tables[3]
	if !table.Exists {
		return ledger, misuse("the control table %s does not exist, or this login cannot see it", table.Name).in("control").
			hint("Correct `control.table`, or leave `control` out to let Tidemark keep the watermarks itself.")
	}
	var columns [2]schema.Column
	for i, name := range []string{control.NameColumn, control.WatermarkColumn} {
		var found bool
		if columns[i], found = table.Column(name); !found {
			return ledger, misuse("the control table %s has no column %s", table.Name, name).in("control").
				hint("%s", choices(name, table.ColumnNames(), "Correct the name under `control`."))
		}
	}
	ledger.Control = &sqlgen.ControlTable{Table: table, Name: columns[0], Watermark: columns[1]}
	return ledger, nil
}

func (s *session) readState(ctx context.Context) error {
	found, err := s.target.first(ctx, s.owner(), s.ledger.ReadState(s.targetTable))
	row := make(db.Row, sqlgen.StateColumns)
	copy(row, found)
	version := row.Int(sqlgen.StateVersion)
	if s.ledger.Version.Exists && (!s.ledger.Exists() || db.Is(err, db.Invalid) || db.Is(err, db.Failure)) {
		// A newer format may have other tables and columns; its version is the better message.
		version, _ = s.target.count(ctx, nil, s.ledger.ReadVersion())
	}
	if version > sqlgen.FormatVersion {
		return failure("the state in this database was written by a newer version of Tidemark: it has format %d, and this one reads up to %d", version, sqlgen.FormatVersion).
			hint("Upgrade Tidemark. Nothing was changed.")
	}
	s.state = state{
		known: row[sqlgen.StateRevision] != nil, revision: row.Int(sqlgen.StateRevision), lastRunID: row.Int(sqlgen.StateLastRunID),
		column: row.Text(sqlgen.StateWatermarkColumn), watermark: row.Text(sqlgen.StateWatermark),
		resumeFrom: row.Text(sqlgen.StateResumeFrom), held: row.Text(sqlgen.StateHeldWatermark),
		heldBy: strings.Fields(row.Text(sqlgen.StateHeldBy)), definition: row.Text(sqlgen.StateDefinition),
		controlSeen: row.Text(sqlgen.StateControlValue), controlRemembered: row.Text(sqlgen.StateControlRemembered),
		targetHadRows: row.Bool(sqlgen.StateTargetHadRows), targetFilled: row.Bool(sqlgen.StateTargetFilled),
		otherTarget: row.Text(sqlgen.StateOtherTarget),
	}
	return err
}
