package engine

import (
	"context"

	"tidemark/engine/internal/grant"
)

// Grants is a script for a DBA, with the least that some loads need in one database.
type Grants struct {
	// Source is the name of one of the profile's sources, or empty for its own database.
	Source string
	// Location says where the script is to be run.
	Location string
	Text     string
}

// GrantsOptions shape the scripts of Grants.
type GrantsOptions struct {
	// Login gets the grants. Empty means whoever each connection signs in as.
	Login string
}

// Grants writes a script for the profile's own database, and one for each source that the tables
// read. It needs no more than to connect, and writes nothing.
func (e *Engine) Grants(ctx context.Context, tables []string, o GrantsOptions) ([]Grants, error) {
	scripts, err := grant.Scripts(ctx, e.registry, tables, o.Login)
	return convert(scripts, func(s grant.Script) Grants { return Grants(s) }), e.explain(err)
}
