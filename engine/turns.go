package engine

import (
	"context"
	"strings"
)

// turns lets tables that feed one target load one after another. Started together, all but one
// would find the target locked.
type turns map[string]chan struct{}

func targetKey(t Table) string { return strings.ToLower(parsed(t.Target).String()) }

func newTurns(tables []Table) turns {
	shared, seen := turns{}, map[string]bool{}
	for _, t := range tables {
		if seen[targetKey(t)] {
			shared[targetKey(t)] = make(chan struct{}, 1)
		}
		seen[targetKey(t)] = true
	}
	return shared
}

// take waits for the table's turn, or until ctx ends, which whatever follows then reports.
func (t turns) take(ctx context.Context, table Table) (done func()) {
	if turn, shared := t[targetKey(table)]; shared {
		select {
		case turn <- struct{}{}:
			return func() { <-turn }
		case <-ctx.Done():
		}
	}
	return func() {}
}
