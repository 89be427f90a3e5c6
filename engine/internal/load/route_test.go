package load

import (
	"testing"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/driver/postgres"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/write"
)

// newFeature is a hook whose author has not thought about shortcuts, unless allowed says so.
type newFeature struct{ allowed plan.Shortcuts }

func (f newFeature) Allows(*mapping.Mapping) plan.Shortcuts                { return f.allowed }
func (newFeature) Hazards(*mapping.Mapping, write.Deletes) problem.Hazards { return nil }
func (newFeature) Steps(write.Staged) write.HookSteps                      { return write.HookSteps{} }

// plainJob may take every shortcut.
func plainJob() Job {
	d := postgres.Dialect()
	number, _ := d.Map(schema.Type{Kind: schema.Int, Bits: 64})
	field := func(name string) mapping.Field {
		return mapping.Field{Name: name, Origin: number, Type: number, Key: name == "id", Target: schema.Column{Name: name, Type: number}}
	}
	target := schema.Table{Exists: true, RowCounters: true, Indexes: []schema.Index{{Columns: []string{"id"}, Unique: true}}}
	return Job{
		Mapping: &mapping.Mapping{Source: d, Target: d, TargetTable: target, UniqueKey: true, Fields: []mapping.Field{field("id"), field("total")}},
		Changes: capture.Changes{Extract: capture.Window{}.Extract(), Allows: plan.Append | plan.OnePass | plan.DirectRanges},
	}
}

func TestAShortcutIsTakenOnlyIfEveryFeatureAllowsIt(t *testing.T) {
	for name, test := range map[string]struct {
		change                func(*Job)
		intoEmpty, intoFilled Route
	}{
		"a plain load":                 {func(*Job) {}, Append{}, OnePass{}},
		"a new way of finding rows":    {func(j *Job) { j.Changes.Allows = 0 }, Staged{}, Staged{}},
		"a new hook":                   {func(j *Job) { j.Hooks = []write.Hook{newFeature{}} }, Staged{}, Staged{}},
		"a hook that allows appending": {func(j *Job) { j.Hooks = []write.Hook{newFeature{plan.Append}} }, Append{}, Staged{}},
		"removing soft-deleted rows":   {func(j *Job) { j.RemoveWhen = "gone" }, Staged{}, Staged{}},
		"flagging soft-deleted rows":   {func(j *Job) { j.Fields[1].Flag = "gone" }, Append{}, Staged{}},
		"update_insert":                {func(j *Job) { j.Config.Strategy = config.UpdateInsert }, Append{}, Staged{}},
		"a key that may repeat":        {func(j *Job) { j.UniqueKey = false }, Staged{}, Staged{}},
		"a value that may not fit":     {func(j *Job) { j.Fields[1].Lossy = true }, Staged{}, Staged{}},
		"a NULL that may be refused":   {func(j *Job) { j.Fields[1].Nullable = true }, Staged{}, Staged{}},
		"a trigger on the target":      {func(j *Job) { j.TargetTable.Triggers = true }, Staged{}, Staged{}},
	} {
		for filled, want := range map[bool]Route{false: test.intoEmpty, true: test.intoFilled} {
			job := plainJob()
			test.change(&job)
			job.Writer = write.For(job.Mapping, false)
			opened := &table.Table{Mapping: job.Mapping}
			opened.Stored.TargetHasRows = filled
			if _, got, err := chooseRoute(t.Context(), opened, job); got != want || err != nil {
				t.Errorf("%s, with rows in the target %v: got %T and %v, want %T", name, filled, got, err, want)
			}
		}
	}
}
