package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

const defaultSecret = "sexton/chef" //nolint:gosec // a name, not a credential

var chefSecret = secretKind[chefapi.Credentials]{
	Format: chefapi.Secret, function: chefnode.Function, setting: chefnode.SecretSetting,
	names: namesOrganization, example: "staging",
}

func (a *app) chefCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "chef",
		Short:   "Restore deleted nodes, and manage the Chef secret",
		Example: "  sexton chef restore web-1\n  sexton chef secret list",
	}
	cmd.AddCommand(a.chefRestoreCommand(), chefSecret.command(a, a.secretAddCommand()))
	return cmd
}

// namesOrganization reports whether a person's text is an organization's URL or its name.
func namesOrganization(text, url string) bool {
	if tidy, err := chefapi.TidyURL(text); err == nil {
		return tidy == url
	}
	return strings.HasSuffix(url, "/organizations/"+strings.TrimSpace(text))
}
