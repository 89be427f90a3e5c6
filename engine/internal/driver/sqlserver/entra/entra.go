// Package entra gets the Microsoft Entra ID tokens with which connections sign in.
package entra

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/sqlserver/dsn"
)

// margin is how long a token must still be valid to be used again.
const margin = 5 * time.Minute

// Tokens signs in once, and serves every connection of a connector from that. The driver's own
// support makes a credential per connection, so that a device code is asked for again and again.
type Tokens struct {
	login         dsn.Login
	newCredential func(tenant string) (azcore.TokenCredential, error)

	// turn guards the fields below. It is a channel so that a wait for it can be cancelled.
	turn       chan struct{}
	credential azcore.TokenCredential
	scope      string
	token      azcore.AccessToken
}

// New does no I/O. Instructions for the user go to prompt.
func New(login dsn.Login, prompt func(message string)) *Tokens {
	return &Tokens{
		login:         login,
		newCredential: func(tenant string) (azcore.TokenCredential, error) { return newCredential(login, tenant, prompt) },
		turn:          make(chan struct{}, 1),
	}
}

// Get returns a token for the resource and the authority that a server names during its login.
func (t *Tokens) Get(ctx context.Context, resource, authority string) (string, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	scope := strings.TrimSuffix(resource, "/.default") + "/.default"
	if scope == t.scope && time.Until(t.token.ExpiresOn) > margin {
		return t.token.Token, nil
	}
	if t.credential == nil {
		credential, err := t.newCredential(path.Base(authority))
		if err != nil {
			return "", t.failure(db.Misconfigured, err)
		}
		t.credential = credential
	}
	token, err := t.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
	if err != nil {
		return "", t.failure(db.Failure, err)
	}
	t.scope, t.token = scope, token
	return token.Token, nil
}

var hints = map[dsn.Auth]string{
	dsn.EntraDefault:          "Run az login, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.",
	dsn.EntraCLI:              "Run az login.",
	dsn.EntraServicePrincipal: "Check the client ID in user, and that the secret in password has not expired.",
	dsn.EntraManagedIdentity:  "This needs an Azure host with an identity. Set user to the client ID of a user-assigned one.",
	dsn.EntraDeviceCode:       "A device code needs a person; for scheduled loads use a service principal or a managed identity.",
}

func (t *Tokens) failure(class db.Class, err error) error {
	return &db.Error{Class: class, Message: "cannot sign in to Entra ID: " + err.Error(), Hint: hints[t.login.Auth]}
}
