package platforms

import (
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

func TestConversionsOnTheServer(t *testing.T) {
	p := onServer(t, sales)
	d := dialectOf(engine.SQLServer)
	named := func(base string, length int) schema.Type { return tsql.TypeOf(base, length, 0, 0, "") }
	for name, test := range map[string]struct {
		value, want string
		from, to    schema.Type
		overflow    bool
	}{
		"money keeps four digits as text": {"1.2345", "1.2345", named("money", 0), named("nvarchar", 30), false},
		"ISO text becomes a datetime":     {"N'2025-01-02 10:00:00'", "2025-01-02 10:00:00", named("nvarchar", 30), named("datetime", 0), false},
		"text that fits":                  {"N'abc'", "abc", named("nvarchar", 30), named("varchar", 3), false},
		"text that is cut":                {"N'abcd'", "abc", named("nvarchar", 30), named("varchar", 3), true},
		"text that is cut to a char":      {"'abcd'", "abc", named("varchar", 30), named("char", 3), true},
	} {
		value := sqlgen.Cast(test.value, test.from.Native)
		lost := sqlgen.Or("1 = 0", d.Overflow(value, test.from, test.to))
		got := p.db.Rows("SELECT " + d.Convert(value, test.from, test.to) + ", CASE WHEN " + lost + " THEN 1 ELSE 0 END")[0]
		if got[0] != test.want || (got[1] == "1") != test.overflow {
			t.Errorf("%s: got %v, want %s and overflow %v", name, got, test.want, test.overflow)
		}
	}
}
