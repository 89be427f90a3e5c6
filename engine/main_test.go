package engine_test

import (
	"testing"

	"tidemark/engine/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }
