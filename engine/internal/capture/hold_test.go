package capture

import (
	"reflect"
	"testing"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/watermark"
)

// id is a value of a watermark column of IDs. Empty text is none.
func id(text string) watermark.Value {
	value, _ := watermark.Axis{Type: schema.Type{Kind: schema.Int}}.Parse(text)
	return value
}

func at(mark, held string, heldBy ...string) state.Position {
	return state.Position{Watermark: id(mark), Held: id(held), HeldBy: append([]string{}, heldBy...)}
}

func open(ids ...string) (transactions []db.Transaction) {
	for _, id := range ids {
		transactions = append(transactions, db.Transaction{ID: id, Anonymous: id == "prepared"})
	}
	return transactions
}

func TestTheWatermarkWaitsForTransactionsThatCouldCommitBehindIt(t *testing.T) {
	for name, test := range map[string]struct {
		from state.Position
		seen string
		open []db.Transaction
		want state.Position
	}{
		"nothing is open":                   {at("10", ""), "20", nil, at("20", "")},
		"nothing is newer":                  {at("10", "15", "a"), "10", open("a"), at("10", "")},
		"the source is empty":               {at("10", ""), "", nil, at("10", "")},
		"a transaction is open":             {at("10", ""), "20", open("a"), at("10", "20", "a")},
		"one is open during the first load": {at("", ""), "20", open("a"), at("", "20", "a")},
		"the holder has ended":              {at("10", "15", "a"), "20", nil, at("20", "")},
		"a newer one has taken its place":   {at("10", "15", "a"), "20", open("b"), at("15", "20", "b")},
		"the holder is still open":          {at("10", "15", "a", "b"), "20", open("b", "c"), at("10", "15", "b")},
		"the holder may have been prepared": {at("10", "15", "a"), "20", open("prepared"), at("10", "15", "prepared")},
		"the held value has been passed":    {at("10", "5", "a"), "20", open("a"), at("10", "20", "a")},
	} {
		if got := nextWatermark(test.from, id(test.seen), test.open).position(); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestEachRangeCommitsOnlyAsFarAsTheWholeLoadMayGo(t *testing.T) {
	resuming := func(p state.Position, from string) state.Position {
		p.ResumeFrom = id(from)
		return p
	}
	from, newest := at("10", ""), id("50")
	for name, test := range map[string]struct {
		next    state.Position
		reached string
		want    state.Position
	}{
		"on the way":                {at("50", ""), "30", at("30", "")},
		"within the look-back":      {at("50", ""), "8", at("10", "")},
		"among rows in the future":  {at("50", ""), "90", at("50", "")},
		"before the held watermark": {at("20", "50", "a"), "15", at("15", "50", "a")},
		"past the held watermark":   {at("20", "50", "a"), "30", resuming(at("20", "50", "a"), "30")},
		"held, and in the future":   {at("20", "50", "a"), "90", resuming(at("20", "50", "a"), "50")},
	} {
		if got := partway(from, test.next, id(test.reached), newest); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
