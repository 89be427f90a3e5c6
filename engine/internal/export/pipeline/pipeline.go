// Package pipeline writes Data Factory and Fabric pipelines that call an exported procedure.
package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
)

// MostActivities is the limit of both services on a pipeline.
const MostActivities = 120

// Load is one that runs as a stored procedure.
type Load struct {
	// Table is the load's name in the configuration.
	Table string
	// Procedure is the quoted two-part name of a procedure without parameters.
	Procedure string
	// After names earlier loads, which must have succeeded.
	After []string
}

// Spec describes a pipeline.
type Spec struct {
	Name  string
	Loads []Load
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
	return render(p, func(call *activity) {
		call.Description = fmt.Sprintf("Replace %s with the name of a linked service for %s.", service, linkedServiceKinds[p.Platform])
		call.LinkedServiceName = &reference{Name: service, Type: "LinkedServiceReference"}
	})
}

// Fabric writes the content of a Fabric data pipeline. A warehouse is an item of a workspace there,
// and any other database is behind a connection.
func Fabric(p Spec) ([]byte, error) {
	return render(p, func(call *activity) {
		call.Description = fmt.Sprintf("Fill in each REPLACE_WITH value, or choose the %s connection under Settings.", linkedServiceKinds[p.Platform])
		if p.Platform != "fabric" {
			call.Target.Database = "REPLACE_WITH_DATABASE"
			call.ExternalReferences = &connection{ID: "REPLACE_WITH_CONNECTION_ID"}
			return
		}
		// Microsoft's pages disagree on whether a Stored procedure activity takes a warehouse. A Script does.
		call.Type, call.Target = "Script", target{Scripts: []script{{Type: "NonQuery", Text: "EXEC " + call.Target.Procedure + ";"}}, Timeout: "12:00:00"}
		call.LinkedService = &linkedService{Name: "REPLACE_WITH_WAREHOUSE_NAME", Properties: linkedItem{
			Type: "DataWarehouse",
			Address: itemAddress{
				Endpoint:  "REPLACE_WITH_SQL_ENDPOINT",
				Artifact:  "REPLACE_WITH_WAREHOUSE_ID",
				Workspace: "REPLACE_WITH_WORKSPACE_ID",
			},
		}}
	})
}

// newActivity retries, which is safe because data and watermark commit together. On Fabric two loads
// that overlap undo each other, so there each table has an interval of its own.
func (p Spec) newActivity(load Load) activity {
	interval := 60
	if p.Platform == "fabric" {
		interval += int(crc32.ChecksumIEEE([]byte(load.Table)) % 240)
	}
	call := activity{
		Name:   p.activityName(load.Table),
		Type:   "SqlServerStoredProcedure",
		Policy: policy{Timeout: "0.12:00:00", Retry: 3, RetryInterval: interval},
		Target: target{Procedure: load.Procedure},
	}
	for _, earlier := range slices.Compact(slices.Sorted(slices.Values(load.After))) {
		call.DependsOn = append(call.DependsOn, dependency{Activity: p.activityName(earlier), Conditions: []string{"Succeeded"}})
	}
	return call
}

// activityName has the load's number, so that it stays unique when it is cut short.
func (p Spec) activityName(table string) string {
	if len(p.Loads) == 1 {
		return "Load"
	}
	number := slices.IndexFunc(p.Loads, func(load Load) bool { return load.Table == table }) + 1
	return allowedName(fmt.Sprint("Load_", number, "_", table), maxActivityNameLength)
}

// render calls connect to say how each activity reaches its database.
func render(p Spec, connect func(*activity)) ([]byte, error) {
	if _, known := linkedServiceKinds[p.Platform]; !known {
		return nil, fmt.Errorf("a pipeline can call a procedure on sqlserver, synapse or fabric, not on %q", p.Platform)
	}
	if len(p.Loads) == 0 {
		return nil, fmt.Errorf("the pipeline %s has no procedure to call", p.Name)
	}
	calls := make([]activity, len(p.Loads))
	for i, load := range p.Loads {
		calls[i] = p.newActivity(load)
		connect(&calls[i])
	}
	summary := fmt.Sprintf("Loads %d tables incrementally, each by calling its procedure.", len(p.Loads))
	if only := p.Loads[0]; len(p.Loads) == 1 {
		summary = fmt.Sprintf("Loads %s incrementally by calling %s.", only.Table, only.Procedure)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(definition{Name: pipelineName(p.Name), Properties: properties{
		Description: strings.TrimSpace(summary + "\n" + p.Description),
		Concurrency: 1,
		Activities:  calls,
		Annotations: []string{"tidemark"},
	}})
	return out.Bytes(), err
}

const (
	maxNameLength         = 140
	maxActivityNameLength = 55
)

var notInNames = regexp.MustCompile(`[^\pL\pN_-]`)

func allowedName(text string, length int) string {
	name := []rune(notInNames.ReplaceAllString(text, "_"))
	return string(name[:min(len(name), length)])
}

func pipelineName(table string) string {
	return allowedName("tidemark_"+table, maxNameLength)
}
