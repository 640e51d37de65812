package main

import (
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

const defaultSecret = "sexton/chef" //nolint:gosec // a name, not a credential

var chefSecret = secretKind[chefapi.Credentials]{
	Format: chefapi.Secret, function: chefnode.Function, setting: chefnode.SecretSetting,
	names: namesOrganization, example: "staging",
}
