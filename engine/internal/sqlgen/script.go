package sqlgen

import "tidemark/engine/internal/db"

// Scripting spells what a plan needs in order to run in the database's own client.
type Scripting interface {
	// ScriptHeader readies the client or its session.
	ScriptHeader() string
	// Elsewhere lists conditions, of which one holds in any other database than the server's.
	Elsewhere(server db.Server) []string
	// Login is an expression for whoever runs a script. It is empty where there are no logins.
	Login() string
}

// Catching is a Dialect whose scripts have variables, and can act on an error. They need to, since
// the client keeps its session, and with it the lock.
type Catching interface {
	// Declare makes a variable for text.
	Declare(variable string) string
	// NewToken is an expression for text that no other run has.
	NewToken() string
	// OutsideTransaction fails if the caller has a transaction open.
	OutsideTransaction() string
	// Compile fails if a query names something that is gone. Such an error would otherwise end the
	// script past its Recovery.
	Compile(query string) string
	// Try does the work. If that fails it rolls back, recovers, and raises the error again.
	Try(work string, r Recovery) string
}

// Recovery is what follows the failure of a script or a procedure.
type Recovery struct {
	// Failure is the variable that gets the error's message. Token is one that is NULL until the run can be in the log.
	Failure, Token string
	// Log records the failure, and Release lets go of what the run holds.
	Log     string
	Release []string
}
