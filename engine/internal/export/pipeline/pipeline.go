// Package pipeline writes Data Factory and Fabric pipelines that call an exported procedure.
package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
)

// Spec describes a load that runs as a stored procedure.
type Spec struct {
	// Table is the load's name in the configuration.
	Table string
	// Procedure is the quoted two-part name of a procedure without parameters.
	Procedure string
	// Description lists the guarantees that the procedure lacks.
	Description string
	// Platform holds the procedure: sqlserver, synapse or fabric.
	Platform string
}

// linkedServiceKinds names the connector through which each platform is reached.
var linkedServiceKinds = map[string]string{
	"sqlserver": "SQL Server or Azure SQL",
	"synapse":   "Azure Synapse Analytics",
	"fabric":    "Microsoft Fabric Warehouse",
}

// ADF writes a pipeline for Azure Data Factory, which a Synapse workspace also takes.
func ADF(p Spec) ([]byte, error) {
	const service = "REPLACE_WITH_LINKED_SERVICE"
	call := newActivity(p)
	call.Description = fmt.Sprintf("Replace %s with the name of a linked service for %s.", service, linkedServiceKinds[p.Platform])
	call.LinkedServiceName = &reference{Name: service, Type: "LinkedServiceReference"}
	return render(p, call)
}

// Fabric writes the content of a Fabric data pipeline. A warehouse is an item of a workspace there,
// and any other database is behind a connection.
func Fabric(p Spec) ([]byte, error) {
	call := newActivity(p)
	call.Description = fmt.Sprintf("Fill in each REPLACE_WITH value, or choose the %s connection under Settings.", linkedServiceKinds[p.Platform])
	if p.Platform == "fabric" {
		// Microsoft's pages disagree on whether a Stored procedure activity takes a warehouse. A Script does.
		call.Type, call.Target = "Script", target{Scripts: []script{{Type: "NonQuery", Text: "EXEC " + p.Procedure + ";"}}, Timeout: "12:00:00"}
		call.LinkedService = &linkedService{Name: "REPLACE_WITH_WAREHOUSE_NAME", Properties: linkedItem{
			Type: "DataWarehouse",
			Address: itemAddress{
				Endpoint:  "REPLACE_WITH_SQL_ENDPOINT",
				Artifact:  "REPLACE_WITH_WAREHOUSE_ID",
				Workspace: "REPLACE_WITH_WORKSPACE_ID",
			},
		}}
	} else {
		call.Target.Database = "REPLACE_WITH_DATABASE"
		call.ExternalReferences = &connection{ID: "REPLACE_WITH_CONNECTION_ID"}
	}
	return render(p, call)
}

// newActivity retries, which is safe because data and watermark commit together. On Fabric two loads
// that overlap undo each other, so there each table has an interval of its own.
func newActivity(p Spec) activity {
	interval := 60
	if p.Platform == "fabric" {
		interval += int(crc32.ChecksumIEEE([]byte(p.Table)) % 240)
	}
	return activity{
		Name:   "Load",
		Type:   "SqlServerStoredProcedure",
		Policy: policy{Timeout: "0.12:00:00", Retry: 3, RetryInterval: interval},
		Target: target{Procedure: p.Procedure},
	}
}

func render(p Spec, call activity) ([]byte, error) {
	if _, known := linkedServiceKinds[p.Platform]; !known {
		return nil, fmt.Errorf("a pipeline can call a procedure on sqlserver, synapse or fabric, not on %q", p.Platform)
	}
	if p.Procedure == "" {
		return nil, fmt.Errorf("the pipeline for %s has no procedure to call", p.Table)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(definition{Name: pipelineName(p.Table), Properties: properties{
		Description: strings.TrimSpace(fmt.Sprintf("Loads %s incrementally by calling %s.\n%s", p.Table, p.Procedure, p.Description)),
		Concurrency: 1,
		Activities:  []activity{call},
		Annotations: []string{"tidemark"},
	}})
	return out.Bytes(), err
}

const maxNameLength = 140

var notInNames = regexp.MustCompile(`[^\pL\pN_-]`)

func pipelineName(table string) string {
	name := []rune("tidemark_" + notInNames.ReplaceAllString(table, "_"))
	return string(name[:min(len(name), maxNameLength)])
}
