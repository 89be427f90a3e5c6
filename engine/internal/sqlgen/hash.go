package sqlgen

import "tidemark/engine/internal/schema"

// Hasher writes hashes that another database computes alike for the same values.
//
// Between unlike databases a hash is the first HashBytes of the SHA-256 of a text, as a big-endian
// number. That text has the values with commas between them, each spelt by its kind:
//
//	NULL               nothing
//	Bool, Int, Decimal the digits, with as many after the point as the Scale says
//	Text, JSON         the hash of its UTF-8
//	Binary             the hash of its bytes
//	Float              the hash of its eight IEEE bytes, big-endian
//	UUID               in lower case, with hyphens
//	Date               2026-02-01
//	Time, Timestamp    as 14:30:00 or 2026-02-01 14:30:00, a space, and the nanoseconds
//	TimestampTZ        as a Timestamp in UTC, a space, and the offset in minutes
//
// No spelling is empty or holds a comma, so two rows that differ never have the same text.
type Hasher interface {
	// Hash is a 64-bit integer, and is never NULL.
	Hash(values []Hashed) string
	// Sum adds hashes up. Only the result's lowest 64 bits matter.
	Sum(hash string) string
	// HashesText is false if the database cannot give the bytes of a text as the other one does.
	HashesText() bool
}

// HashBytes leaves a hash positive, which all databases then read alike.
const HashBytes = 7

// Hashed is a value that goes into a hash.
type Hashed struct {
	Expr string
	Type schema.Type
	// As is the kind by which both databases spell it. It is Other if both hold it in the same type of PostgreSQL.
	As schema.Kind
	// Scale counts the digits after the point, of a Decimal or of the seconds in a time.
	Scale int
	// NoOffset spells every offset as zero, because the target keeps none.
	NoOffset bool
	// Stored is set in the target, where a value counts only in the form in which a load writes it.
	Stored bool
}

// UTF8Collations is a Source that gives a text's UTF-8 only under certain collations.
type UTF8Collations interface {
	// UTF8Collation is a query for the name of one, which is NULL if there is none. It is empty if that is known already.
	UTF8Collation() string
}

// CommaSeparated lists the parts of the text that a Hasher hashes, given the spelling of each value.
func CommaSeparated(spellings []string) (parts []string) {
	for i, spelling := range spellings {
		parts = append(parts, If(i > 0, "','"), "COALESCE("+spelling+", '')")
	}
	return NonEmpty(parts)
}
