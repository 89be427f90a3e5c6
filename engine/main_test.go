package engine_test

import (
	"testing"

	"tidemark/engine/internal/test/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }
