package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tidemark/engine"
	"tidemark/profiles"
)

// tableFlags has a flag for each key of a table. Some keys have types that no flag has, so they stand apart.
type tableFlags struct {
	profiles.Table
	columns []string
	missing bool
	scd2    bool
	track   []string
}

func (t *tableFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&t.Source, "source", t.Source, "the `TABLE` or view to read")
	flags.StringVar(&t.Query, "query", t.Query, "read this `SELECT` in place of a table")
	flags.StringVar(&t.Target, "target", t.Target, "the `TABLE` to load, which may use {schema}, {table} and {name}; the first run creates it")
	choiceFlag(cmd, &t.Mode, "mode", "the `WAY` in which loads find changes", engine.ModeWatermark, engine.ModeCompare, engine.ModeReplace)
	flags.StringSliceVar(&t.Key, "key", t.Key, "the `COLUMNS` that identify a row")
	flags.StringVar(&t.Watermark, "watermark", t.Watermark, "the `COLUMN` that grows when a row changes")
	flags.StringVar(&t.From, "from", t.From, "read from the profile's source with this `NAME`")
	flags.StringSliceVar(&t.Profiles, "profiles", t.Profiles, "run only on the profiles with these `NAMES`")
	flags.StringVar(&t.Staging, "staging", t.Staging, "stage rows in this permanent `TABLE`")
	flags.StringSliceVar(&t.columns, "columns", nil, "load only these `COLUMNS`")
	flags.StringSliceVar(&t.Exclude, "exclude-columns", t.Exclude, "do not load these `COLUMNS`")
	flags.StringVar(&t.Where, "where", t.Where, "load only rows that meet this `SQL` condition")
	flags.StringVar(&t.Lookback, "lookback", t.Lookback, "read again this `AMOUNT` behind the watermark: a duration, or a number of IDs")
	flags.StringVar(&t.Timezone, "timezone", t.Timezone, "the `ZONE` of a watermark column that has none")
	flags.StringVar(&t.Deletes.When, "deletes-when", t.Deletes.When, "the `SQL` condition of the source's soft delete")
	flags.BoolVar(&t.missing, "deletes-missing", false, "also delete the rows that have left the source (the default in mode compare)")
	durationFlag(cmd, &t.Deletes.Every, "deletes-every", "look for those at most once in `DURATION`")
	flags.StringVar(&t.Deletes.TargetFlag, "deletes-target-flag", t.Deletes.TargetFlag, "mark deleted rows in this `COLUMN` instead of removing them")
	choiceFlag(cmd, &t.OnNewColumn, "on-new-column", "the `POLICY` for a new source column", engine.WarnOnNewColumn, engine.AddNewColumn, engine.FailOnNewColumn)
	countFlag(cmd, &t.BatchRows, "batch-rows", 1, "commit a large load in ranges of `N` rows (default 100000; on Synapse and Fabric 10000000)")
	choiceFlag(cmd, &t.Strategy, "strategy", "the `STATEMENTS` that change the target", engine.Merge, engine.UpdateInsert)
	flags.StringSliceVar(&t.Tags, "tags", t.Tags, "the `TAGS` by which tag:NAME selects the table")
	flags.StringSliceVar(&t.DependsOn, "depends-on", t.DependsOn, "the `TABLES` that must be loaded first")
	durationFlag(cmd, &t.MaxAge, "max-age", "make status exit with 1 after `DURATION` without a successful load")
	flags.StringVar(&t.Audit.InsertedAt, "audit-inserted-at", t.Audit.InsertedAt, "keep the time of each row's insert in this `COLUMN`")
	flags.StringVar(&t.Audit.UpdatedAt, "audit-updated-at", t.Audit.UpdatedAt, "keep the time of its last write in this `COLUMN`")
	flags.StringVar(&t.Audit.RunID, "audit-run-id", t.Audit.RunID, "keep the ID of the run that wrote it in this `COLUMN`")
	flags.BoolVar(&t.scd2, "scd2", false, "keep a version of each row for every change")
	flags.StringSliceVar(&t.track, "scd2-track", nil, "open a version only when one of these `COLUMNS` changes")
	flags.StringArrayVar(&t.BeforeSQL, "before-sql", t.BeforeSQL, "run this `STATEMENT` on the target before the first write; may be repeated")
	flags.StringArrayVar(&t.AfterSQL, "after-sql", t.AfterSQL, "run this `STATEMENT` on the target after the last commit; may be repeated")
	flags.StringArrayVar(&t.Checks, "checks", t.Checks, "take a row for bad if this `SQL` condition is false; may be repeated")
	choiceFlag(cmd, &t.OnBadRow, "on-bad-row", "the `POLICY` for a row that cannot be loaded", engine.FailOnBadRow, engine.RejectBadRow)
	countFlag(cmd, &t.MaxRejects, "max-rejects", 1, "fail if more than `N` rows would be set aside (default 100)")
	durationFlag(cmd, &t.Journal, "journal", "keep the old and new values of changed rows for `DURATION`, for changes and undo")
}

// emptyRemoves lets each flag so far be given an empty value.
func emptyRemoves(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{mayBeEmpty: nil}
		if value, ok := flag.Value.(interface{ allowEmpty() }); ok {
			value.allowEmpty()
		}
	})
}

// withFlags changes a table as the flags that were given say, and counts them.
func withFlags(t profiles.Table, given *pflag.FlagSet) (_ profiles.Table, count int) {
	changed, bound := tableFlags{Table: t}, new(cobra.Command)
	changed.declare(bound)
	emptyRemoves(bound.Flags())
	given.Visit(func(flag *pflag.Flag) {
		own := bound.Flags().Lookup(flag.Name)
		if own == nil {
			return
		}
		count++
		// The same parser has accepted the value already.
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			_ = own.Value.(pflag.SliceValue).Replace(trimmed(list.GetSlice()))
		} else {
			_ = own.Value.Set(flag.Value.String())
		}
		changed.Inherited = slices.DeleteFunc(changed.Inherited, func(key string) bool {
			return key == strings.TrimSuffix(flag.Name, "-columns") && flag.Value.String() != ""
		})
	})
	changed.settle(given)
	return changed.Table, count
}

// settle carries the flags that stand apart into the table, and lets a source and a query replace each other.
func (t *tableFlags) settle(given *pflag.FlagSet) {
	switch source, query := given.Changed("source"), given.Changed("query"); {
	case source && !query && t.Source != "":
		t.Query = ""
	case query && !source && t.Query != "":
		t.Source = ""
	}
	if t.scd2 || len(t.track) > 0 {
		t.SCD2 = cmp.Or(t.SCD2, new(engine.SCD2))
	} else if given.Changed("scd2") {
		t.SCD2 = nil
	}
	if given.Changed("scd2-track") && t.SCD2 != nil {
		t.SCD2.Track = t.track
	}
	if given.Changed("deletes-missing") {
		t.Deletes.Missing = &t.missing
	}
	if given.Changed("columns") {
		t.Columns = mapped(t.columns, func(name string) engine.Column {
			if i := slices.IndexFunc(t.Columns, func(c engine.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
				return t.Columns[i] // It keeps its from or its expr.
			}
			return engine.Column{Name: name}
		})
	}
}

func trimmed(names []string) []string {
	return slices.DeleteFunc(mapped(names, strings.TrimSpace), func(name string) bool { return name == "" })
}
