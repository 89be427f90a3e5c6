package proof

import (
	"log"
	"os"
	"testing"

	"tidemark/engine/internal/test/testdb"
)

// scratch holds the binary.
var scratch string

func TestMain(m *testing.M) {
	SeedProperties(Effort(8, 200))
	var err error
	if scratch, err = os.MkdirTemp("", "tidemark-proof-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	testdb.Main(m)
}
