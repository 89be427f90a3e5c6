package register

import (
	"testing"

	"tidemark/engine/internal/schema"
)

func TestOnlyAColumnThatEvidentlyTracksChangesIsTaken(t *testing.T) {
	evident := map[string]bool{
		"ModifiedDate": true, "updated_at": true, "LastEditedWhen": true, "last_update": true, "data_modificacao": true, "alterado_em": true,
		"fecha_actualizacion": true, "write_date": true, "SystemModstamp": true, "order_updated_at": true,
		"BirthDate": false, "created_at": false, "OrderDate": false, "RateChangeDate": false, "password_changed_at": false, "moderated_at": false,
	}
	for name, want := range evident {
		s := suggest(schema.Table{
			Name:    schema.Name{Table: "orders"},
			Columns: []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.Int}}, {Name: name, Type: schema.Type{Kind: schema.Timestamp}}},
			Indexes: []schema.Index{{Columns: []string{"id"}, Primary: true, Unique: true}},
		})
		if (s.Evident == name) != want || s.IncreasingID != "id" {
			t.Errorf("%s: got %+v, want it taken: %v", name, s, want)
		}
	}
}
