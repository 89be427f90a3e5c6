package engine_test

import (
	"testing"

	"tidemark/engine/internal/test/proof"
	"tidemark/engine/internal/test/testdb"
)

func TestMain(m *testing.M) {
	proof.SeedProperties(proof.Effort(20, 500))
	testdb.Main(m)
}
