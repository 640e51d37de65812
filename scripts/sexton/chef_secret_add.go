package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/knife"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// dedicatedClient is the name suggested for Sexton's own Chef client.
const dedicatedClient = "sexton"

type secretAddOptions struct {
	url, client, keyFile, caFile string
	knifeFile, knifeProfile      string
	noCheck                      bool
}

func (a *app) secretAddCommand(id *string) *cobra.Command {
	var o secretAddOptions
	cmd := &cobra.Command{
		Use:   "add",
		Short: "Add an organization to the secret, or replace its credentials",
		Long: `Add tries the key against the Chef server, then stores it. It makes the secret if
there is none, and keeps the other organizations. Unless --url, --client and --key
are all given, the rest comes from knife's credentials file and trusted certificates.`,
		Example: `  sexton chef secret add --client sexton --key sexton.pem     # the rest from knife
  sexton chef secret add --knife-profile staging
  sexton chef secret add --url https://chef.example.com/organizations/acme \
    --client sexton --key sexton.pem --ca chef.crt`,
		// cobra's own message would quote the argument, which may be part of a key.
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("add takes only flags, and --key takes a file's path")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.secretAdd(cmd.Context(), *id, o) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.url, "url", "", "`URL` of the organization")
	flags.StringVar(&o.client, "client", "", "`name` of the Chef client that Sexton signs as")
	flags.StringVar(&o.keyFile, "key", "", "`file` with that client's private key, or - for standard input")
	flags.StringVar(&o.caFile, "ca", "", "`file` with the certificate of the server or of its authority")
	flags.StringVar(&o.knifeFile, "knife-credentials", "", "knife's credentials `file` (default ~/.chef/credentials)")
	flags.StringVar(&o.knifeProfile, "knife-profile", "", "`name` of a profile in that file (default: the one knife uses)")
	flags.BoolVar(&o.noCheck, "no-check", false, "do not try the key, as for a server that only the function can reach")
	// The same goes for a flag that is really the first line of a pasted key.
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.Contains(err.Error(), "-----") {
			return errors.New("give the path of the key's file to --key, not its contents")
		}
		return err
	})
	return cmd
}

func (a *app) secretAdd(ctx context.Context, id string, o secretAddOptions) error {
	entry, err := a.gatherCredentials(o)
	if err != nil {
		return err
	}
	store, err := a.secretStore(ctx, id)
	if err != nil {
		return err
	}
	entries, err := store.Entries(ctx)
	if err != nil {
		return err
	}
	same := func(c chefapi.Credentials) bool { return c.URL == entry.URL }
	question := fmt.Sprintf("Add %s to the secret %s?", entry, store.ID)
	if i := slices.IndexFunc(entries, same); i >= 0 {
		entry.CA = cmp.Or(entry.CA, entries[i].CA) // a new key does not change the server
		question = fmt.Sprintf("Replace the credentials for %s in the secret %s with this key of %s?",
			entry.URL, store.ID, entry.Client)
	}
	if !o.noCheck {
		if err := a.tryCredentials(ctx, entry); err != nil {
			return err
		}
	}
	if err := a.confirm(ctx, "%s", question); err != nil {
		return err
	}
	entries, err = store.Update(ctx, func(entries []chefapi.Credentials) []chefapi.Credentials {
		if i := slices.IndexFunc(entries, same); i >= 0 {
			return slices.Replace(entries, i, i+1, entry)
		}
		return append(entries, entry)
	})
	if err != nil {
		return err
	}
	defer a.adviseOnClient(entry, store.ID)
	return a.printSecret(store, entries)
}

func (a *app) gatherCredentials(o secretAddOptions) (c chefapi.Credentials, err error) {
	c = chefapi.Credentials{URL: o.url, Client: o.client}
	if c.Key, err = a.readPEMFlag("--key", o.keyFile); err != nil {
		return c, err
	}
	if c.CA, err = a.readPEMFlag("--ca", o.caFile); err != nil {
		return c, err
	}
	if c.URL == "" || c.Client == "" || c.Key == "" || o.knifeFile != "" || o.knifeProfile != "" {
		workstation := knife.Workstation{Home: cmp.Or(a.getenv("HOME"), a.getenv("USERPROFILE")), File: o.knifeFile}
		if c, err = workstation.Fill(c, cmp.Or(o.knifeProfile, a.getenv("CHEF_PROFILE"))); errors.Is(err, fs.ErrNotExist) {
			return c, fmt.Errorf("%w\nWithout knife's files, pass --url, --client and --key", err)
		} else if err != nil {
			return c, err
		}
	}
	return c.Tidy()
}

// readPEMFlag refuses an empty file, for which knife's own key would be stored in silence.
func (a *app) readPEMFlag(flag, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := knife.ReadPEM(path, a.stdin)
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("the file is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return text, nil
}

// tryCredentials fails on a key that the server refuses, but only warns of
// missing rights, which can be given afterwards.
func (a *app) tryCredentials(ctx context.Context, c chefapi.Credentials) error {
	org, err := chefapi.Open(ctx, c)
	if err == nil {
		err = org.Ping(ctx)
	}
	if err != nil {
		hint := "Nothing was stored. If only the function can reach this server, pass --no-check"
		if failure := cleanup.Classify(err); failure.Reason == cleanup.UntrustedCertificate {
			hint = "Nothing was stored. Pass that certificate as --ca; `knife ssl fetch` saves it"
		} else if failure.Permanent {
			hint = "Nothing was stored"
		}
		return fmt.Errorf("%w\n%s", err, hint)
	}
	rights := chefnode.CheckRights(ctx, org)
	a.log.Line("The server accepts the key. Rights %s: %s.",
		healthStyles[rights.State].Of(string(rights.State)), rights.Detail)
	return nil
}

func (a *app) adviseOnClient(c chefapi.Credentials, secret string) {
	a.log.Line("")
	a.log.Line("Sexton should have a client of its own, not a person's key. If it has none yet, a Chef admin can run:")
	indented(a.log, slices.Concat(
		[]string{fmt.Sprintf("knife client create %s --disable-editing --file %[1]s.pem", dedicatedClient)},
		chefapi.RightsCommands(dedicatedClient),
		[]string{
			fmt.Sprintf("sexton chef secret add --secret %s --url %s --client %s --key %[3]s.pem",
				secret, c.URL, dedicatedClient),
		},
	))
	a.log.Line("With the stack's ChefSecret set to %s, `sexton doctor` tries it from inside the function.", secret)
}
