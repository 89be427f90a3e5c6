// Package engine runs incremental loads: it reads a table's watermark, stages the rows that changed
// since, merges them into the target and advances the watermark, committing data and watermark
// together. The workbench and the command line are both thin layers over it.
//
// [Open] takes a [Profile]. Status, Preview, Verify, Doctor, Why and History only read. Anything
// that writes is first a [Plan], made by PlanLoad, PlanReset or PlanRepair, whose steps are all
// the SQL that [Engine.Run] will send. [Engine.Load] plans and runs in one call, and
// [Engine.RunAll] runs many tables.
//
// State and the log of runs live in the target's database, in the tables tidemark_state,
// tidemark_runs and tidemark_version.
//
// This package holds only the exported types. The algorithm starts in internal/load/steps.go.
package engine
