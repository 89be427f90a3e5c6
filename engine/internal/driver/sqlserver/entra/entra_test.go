package entra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/sqlserver/dsn"
)

const resource, authority = "https://database.example/", "https://login.example/tenant-1"

// fakeCredential records the tenants for which it was made, and the scopes that were asked of it.
type fakeCredential struct {
	lifetime        time.Duration
	err             error
	tenants, scopes []string
}

func (f *fakeCredential) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	f.scopes = append(f.scopes, options.Scopes...)
	return azcore.AccessToken{Token: fmt.Sprint("token ", len(f.scopes)), ExpiresOn: time.Now().Add(f.lifetime)}, f.err
}

func (f *fakeCredential) tokens() *Tokens {
	tokens := New(dsn.Login{Auth: dsn.EntraCLI}, nil)
	tokens.newCredential = func(tenant string) (azcore.TokenCredential, error) {
		f.tenants = append(f.tenants, tenant)
		return f, nil
	}
	return tokens
}

func TestConnectionsShareOneSignIn(t *testing.T) {
	fake := &fakeCredential{lifetime: time.Hour}
	tokens := fake.tokens()
	var connections sync.WaitGroup
	for range 8 {
		connections.Go(func() {
			if token, err := tokens.Get(t.Context(), resource, authority); token != "token 1" || err != nil {
				t.Errorf("got %q, %v", token, err)
			}
		})
	}
	connections.Wait()
	if !slices.Equal(fake.tenants, []string{"tenant-1"}) || !slices.Equal(fake.scopes, []string{resource + "/.default"}) {
		t.Errorf("got %+v", fake)
	}
}

func TestAnExpiringTokenIsRenewedByTheSameCredential(t *testing.T) {
	fake := &fakeCredential{lifetime: time.Minute}
	tokens := fake.tokens()
	for _, want := range []string{"token 1", "token 2"} {
		if token, _ := tokens.Get(t.Context(), resource, authority); token != want || len(fake.tenants) != 1 {
			t.Errorf("got %q from %+v, want %q", token, fake, want)
		}
	}
}

func TestAFailedSignInSaysWhatToDo(t *testing.T) {
	_, err := (&fakeCredential{err: errors.New("no account")}).tokens().Get(t.Context(), resource, authority)
	if e, ok := errors.AsType[*db.Error](err); !ok || !strings.Contains(e.Message, "no account") || !strings.Contains(e.Hint, "az login") {
		t.Errorf("got %#v", err)
	}
}

func TestAWaitForAnotherSignInCanBeCancelled(t *testing.T) {
	tokens := (&fakeCredential{}).tokens()
	tokens.turn <- struct{}{}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := tokens.Get(ctx, resource, authority); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestADeviceCodeGoesToThePrompt(t *testing.T) {
	var shown string
	options := deviceCodeOptions(dsn.Login{}, "tenant-1", func(message string) { shown = message })
	if err := options.UserPrompt(t.Context(), azidentity.DeviceCodeMessage{Message: "Enter ABC"}); err != nil || shown != "Enter ABC" {
		t.Errorf("showed %q, %v", shown, err)
	}
}
