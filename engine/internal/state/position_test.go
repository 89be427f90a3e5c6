package state

import (
	"slices"
	"testing"
	"time"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/watermark"
)

func TestWhereTheNextRunStarts(t *testing.T) {
	const january, february, future = "2025-01-01 00:00:00", "2025-02-01 00:00:00", "2030-01-01 00:00:00"
	dates := schema.Type{Kind: schema.Timestamp}
	m := &mapping.Mapping{
		Config: config.Table{Name: "sales"}, SourceTable: schema.Table{Name: schema.Name{Schema: "shop", Table: "sales"}},
		Watermark: mapping.Field{Column: "modified"}, Axis: watermark.Axis{Type: dates},
	}
	// A table is loaded anew if this text changes, so it is spelt out here.
	loaded := Row{Known: true, Column: "shop.sales.modified (time)", Watermark: february, TargetHadRows: true, TargetHasRows: true}
	adopted := &Control{Watermark: schema.Column{Type: dates}}
	for name, test := range map[string]struct {
		change         func(*Row)
		control        *Control
		want           string
		hazards        []problem.Kind
		moved, refused bool
	}{
		"a table that has been loaded": {change: func(*Row) {}, want: february},
		"a new table":                  {change: func(r *Row) { *r = Row{} }},
		"another watermark column":     {change: func(r *Row) { r.Column = "shop.sales.id (id)" }, hazards: []problem.Kind{problem.Changed}},
		"a watermark in the future":    {change: func(r *Row) { r.Watermark = future }, want: future, hazards: []problem.Kind{problem.Skip}},
		"an unreadable watermark":      {change: func(r *Row) { r.Watermark = "soon" }, refused: true},
		"an emptied target":            {change: func(r *Row) { r.TargetHasRows = false }, want: february, refused: true},

		"a control table as we left it": {
			change: func(r *Row) { r.ControlSeen, r.ControlWritten = january, january }, control: adopted, want: february,
		},
		"a control table that someone moved back": {
			change: func(r *Row) { r.ControlSeen = january }, control: adopted, want: january, moved: true, hazards: []problem.Kind{problem.Changed},
		},
		"a control table in the future": {
			change: func(r *Row) { r.ControlSeen = future }, control: adopted, want: february, hazards: []problem.Kind{problem.Data},
		},
		"a control table at its origin": {change: func(r *Row) { *r = Row{ControlSeen: "1900-01-01"} }, control: adopted},
		"a control table over an empty target": {
			change: func(r *Row) { *r = Row{ControlSeen: january} }, control: adopted, want: january, hazards: []problem.Kind{problem.Skip},
		},
	} {
		row := loaded
		test.change(&row)
		start, found, err := Locate(row, m, test.control, time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC))
		var kinds []problem.Kind
		for _, h := range found.Hazards {
			kinds = append(kinds, h.Kind)
		}
		if got := m.Axis.Text(start.Watermark); err != nil || got != test.want || start.ControlMoved != test.moved ||
			!slices.Equal(kinds, test.hazards) || (found.Refusal != nil) != test.refused {
			t.Errorf("%s: starts at %q (moved: %v), with %v and the error %v", name, got, start.ControlMoved, found.Warnings(), err)
		}
	}
}
