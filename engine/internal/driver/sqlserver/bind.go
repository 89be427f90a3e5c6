package sqlserver

import (
	"database/sql"
	"database/sql/driver"
	"reflect"

	"github.com/golang-sql/civil"
	tds "github.com/microsoft/go-mssqldb"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/watermark"
)

// bind lists each name once, as a batch declares its parameters once.
func (c *conn) bind(args []db.Arg) ([]driver.NamedValue, error) {
	var values []driver.NamedValue
	seen := make(map[string]any, len(args))
	for _, arg := range args {
		earlier, repeated := seen[arg.Name]
		if repeated && !reflect.DeepEqual(earlier, arg.Value) {
			return nil, db.Errorf(db.Invalid, "the parameter @%s has two values in one batch", arg.Name)
		}
		if !repeated {
			seen[arg.Name] = arg.Value
			values = append(values, driver.NamedValue{Name: arg.Name, Ordinal: len(values) + 1, Value: c.typed(arg.Value)})
		}
	}
	return values, nil
}

// typed makes NULL an nvarchar. The driver would send it with no type, which servers may refuse.
func (c *conn) typed(value any) any {
	switch value := value.(type) {
	case nil:
		return sql.NullString{}
	case db.Moment:
		if c.warehouse() { // It has no index to gain by a type.
			return string(value)
		}
		return typedMoment(string(value))
	default:
		return value
	}
}

// typedMoment spares the server a conversion from text, which can keep it from using an index.
// What the driver would have to cut short stays text.
func typedMoment(text string) any {
	const tick = 100 // nanoseconds
	switch moment, ok := watermark.ParseMoment(text); {
	case !ok || moment.Time.Nanosecond()%tick != 0:
		return text
	case moment.HasZone:
		return tds.DateTimeOffset(moment.Time)
	default:
		return civil.DateTimeOf(moment.Time)
	}
}
