package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cli/stack"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

const (
	defaultSecret = "sexton/chef"        //nolint:gosec // a name, not a credential
	secretSetting = "SEXTON_CHEF_SECRET" //nolint:gosec // likewise
)

// secretReport is the JSON of every chef secret command: the secret as it now is.
type secretReport struct {
	Secret        string            `json:"secret"`
	Organizations []chefapi.Summary `json:"organizations"`
}

func (a *app) chefSecretCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:     "secret",
		Short:   "Manage the secret that holds the Chef credentials",
		Long:    "The secret has one entry for each Chef organization. These commands need no stack, and never print a key.",
		Example: "  sexton chef secret add --client sexton --key sexton.pem\n  sexton chef secret list",
	}
	cmd.PersistentFlags().StringVar(&id, "secret", "",
		"`name` or ARN of the secret (default: the stack's, or else "+defaultSecret+")")
	cmd.AddCommand(a.secretAddCommand(&id), &cobra.Command{
		Use:     "list",
		Short:   "Show the organizations in the secret",
		Example: "  sexton chef secret list --secret sexton/chef",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.secretList(cmd.Context(), id) },
	}, &cobra.Command{
		Use:               "remove ORGANIZATION",
		Short:             "Take an organization out of the secret, by name or URL",
		Example:           "  sexton chef secret remove staging",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.secretRemove(cmd.Context(), id, args[0])
		},
	})
	return cmd
}

func (a *app) secretStore(ctx context.Context, id string) (chefapi.Store, error) {
	c, err := a.connect(ctx)
	if err != nil {
		return chefapi.Store{}, err
	}
	if id == "" {
		if id, err = a.stackSecret(ctx); err != nil {
			return chefapi.Store{}, fmt.Errorf("%w\nWith --secret, no stack is needed", err)
		}
	}
	// The settings' own check, which does not echo what may be the secret itself.
	id = cmp.Or(id, a.getenv(secretSetting), defaultSecret)
	if id, err = chefnode.SecretSetting.Format.Read(strings.TrimSpace(id)); err != nil {
		return chefapi.Store{},
			usagef("--secret, like %s, must be the name or ARN of a Secrets Manager secret", secretSetting)
	}
	return chefapi.Store{API: secretsmanager.NewFromConfig(c.aws), ID: id}, nil
}

// stackSecret is empty where there is no stack yet, or one without Chef.
func (a *app) stackSecret(ctx context.Context) (string, error) {
	s, err := a.loadStack(ctx)
	if errors.Is(err, stack.ErrNotFound) && a.flags.stack == "" {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	f, _ := s.Function(chefnode.Function)
	return f.Settings.Values.Text(chefnode.SecretSetting), nil
}

func (a *app) secretList(ctx context.Context, id string) error {
	store, err := a.secretStore(ctx, id)
	if err != nil {
		return err
	}
	entries, err := store.Entries(ctx)
	if err != nil {
		return err
	}
	return a.printSecret(store, entries)
}

func (a *app) secretRemove(ctx context.Context, id, organization string) error {
	store, err := a.secretStore(ctx, id)
	if err != nil {
		return err
	}
	entries, err := store.Entries(ctx)
	if err != nil {
		return err
	}
	named := slices.DeleteFunc(slices.Clone(entries), func(c chefapi.Credentials) bool {
		return !namesOrganization(organization, c.URL)
	})
	switch {
	case len(named) == 0:
		return fmt.Errorf("the secret %s has no organization %.200q; see `sexton chef secret list`", store.ID, organization)
	case len(named) > 1:
		return usagef("%s and %s both have that name; give the URL", named[0].URL, named[1].URL)
	case len(entries) == 1:
		a.log.Line("This is the last organization. With none, the Chef function dead-letters its work, unless " +
			"ChefMode is off.")
	}
	if err := a.confirm(ctx, "Remove %s from the secret %s?", named[0].URL, store.ID); err != nil {
		return err
	}
	entries, err = store.Update(ctx, func(entries []chefapi.Credentials) []chefapi.Credentials {
		return slices.DeleteFunc(entries, func(c chefapi.Credentials) bool { return c.URL == named[0].URL })
	})
	if err != nil {
		return err
	}
	return a.printSecret(store, entries)
}

func (a *app) printSecret(store chefapi.Store, entries []chefapi.Credentials) error {
	report := secretReport{Secret: store.ID, Organizations: make([]chefapi.Summary, len(entries))}
	for i, entry := range entries {
		var err error
		if report.Organizations[i], err = entry.Summary(); err != nil {
			return fmt.Errorf("%s: %w", entry, err)
		}
	}
	return a.print(report, func() {
		if len(entries) == 0 {
			a.out.Line("The secret %s is empty or does not exist. Add an organization with `sexton chef secret add`.", store.ID)
			return
		}
		a.out.Line("The secret %s holds:", store.ID)
		table := a.out.Table("ORGANIZATION", "CLIENT", "FINGERPRINT", "CERTIFICATES")
		for _, s := range report.Organizations {
			trust := "the system's"
			if s.Certificates > 0 {
				trust = fmt.Sprintf("%d, valid until %s", s.Certificates, s.Expires.Format(time.DateOnly))
			}
			table.Row(s.URL, s.Client, s.Fingerprint[:16], trust)
		}
		table.Print()
	})
}
