package proof

import (
	"flag"
	"fmt"
	"log"
	"os"
	"testing"

	"tidemark/engine/internal/test/testdb"
)

// scratch holds the binary.
var scratch string

func TestMain(m *testing.M) {
	// These are defaults: the command line is parsed later.
	for name, value := range map[string]string{
		"rapid.seed": "1", "rapid.checks": fmt.Sprint(Effort(6, 200)), "rapid.steps": "40", "rapid.nofailfile": "true",
	} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	var err error
	if scratch, err = os.MkdirTemp("", "tidemark-proof-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	testdb.Main(m)
}
