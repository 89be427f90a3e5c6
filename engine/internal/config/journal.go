package config

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"tidemark/engine/internal/problem"
)

var notPlain = regexp.MustCompile(`[^a-z0-9]+`)

// JournalName names the table that holds the journal, and is empty if there is none. Its checksum
// keeps apart the tables of two profiles that share their state.
func (t Table) JournalName() string {
	if t.Journal == 0 || t.Replaces() {
		return ""
	}
	owner := crc32.ChecksumIEEE([]byte(t.Name + "\n" + strings.ToLower(Name(t.Target).String())))
	return fmt.Sprintf("%s%.32s_%08x", JournalPrefix, notPlain.ReplaceAllString(strings.ToLower(t.Name), "_"), owner)
}

func (t Table) validateJournal() *problem.Error {
	switch {
	case t.Journal < 0:
		return problem.Misuse("`journal` cannot be negative").In("journal").Advise("Give a duration, such as 7d.")
	case t.Journal > 0 && t.Replaces() && !t.Inherits("journal"):
		return problem.Misuse("`journal` cannot go with `mode: replace`, which has no key to pair old and new values by").In("journal").
			Advise("Give the table a `key` and `mode: compare`.")
	default:
		return nil
	}
}
