package entra

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"tidemark/engine/internal/driver/sqlserver/dsn"
)

// newCredential makes a login's credential. A user written as client@tenant overrides the
// server's tenant.
func newCredential(login dsn.Login, serverTenant string, prompt func(string)) (azcore.TokenCredential, error) {
	client, tenant, _ := strings.Cut(login.User, "@")
	switch login.Auth {
	case dsn.EntraCLI:
		return azidentity.NewAzureCLICredential(nil)
	case dsn.EntraDeveloperCLI:
		return azidentity.NewAzureDeveloperCLICredential(nil)
	case dsn.EntraEnvironment:
		return azidentity.NewEnvironmentCredential(nil)
	case dsn.EntraServicePrincipal:
		return servicePrincipal(login, client, cmp.Or(tenant, serverTenant))
	case dsn.EntraManagedIdentity:
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ID: identity(login.Resource, client)})
	case dsn.EntraWorkloadIdentity:
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{ClientID: client, TenantID: tenant})
	case dsn.EntraDeviceCode:
		if prompt == nil {
			return nil, errors.New("there is nowhere to show a device code")
		}
		return azidentity.NewDeviceCodeCredential(deviceCodeOptions(login, serverTenant, prompt))
	case dsn.EntraPassword:
		return azidentity.NewUsernamePasswordCredential(serverTenant, login.Application, login.User, login.Password, nil)
	case dsn.EntraAccessToken:
		return givenToken(login.Password), nil
	default:
		return azidentity.NewDefaultAzureCredential(nil)
	}
}

func servicePrincipal(login dsn.Login, client, tenant string) (azcore.TokenCredential, error) {
	if login.ClientCertificate == "" {
		return azidentity.NewClientSecretCredential(tenant, client, login.Password, nil)
	}
	content, err := os.ReadFile(login.ClientCertificate)
	if err != nil {
		return nil, err
	}
	certificates, key, err := azidentity.ParseCertificates(content, []byte(login.Password))
	if err != nil {
		return nil, err
	}
	return azidentity.NewClientCertificateCredential(tenant, client, certificates, key, nil)
}

// identity is nil for the host's system-assigned identity.
func identity(resource, client string) azidentity.ManagedIDKind {
	switch {
	case resource != "":
		return azidentity.ResourceID(resource)
	case client != "":
		return azidentity.ClientID(client)
	default:
		return nil
	}
}

func deviceCodeOptions(login dsn.Login, tenant string, prompt func(string)) *azidentity.DeviceCodeCredentialOptions {
	return &azidentity.DeviceCodeCredentialOptions{
		ClientID: login.Application,
		TenantID: tenant,
		UserPrompt: func(_ context.Context, code azidentity.DeviceCodeMessage) error {
			prompt(code.Message)
			return nil
		},
	}
}

// givenToken is an access token that the user got elsewhere.
type givenToken string

func (t givenToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t)}, nil
}
