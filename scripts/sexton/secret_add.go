package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/knife"
	"github.com/sexton/sexton/shared/clients/secret"
)

// addOptions are the flags that every `secret add` has.
type addOptions struct {
	url, caFile string
	noCheck     bool
}

// adding completes a `secret add` command. stray is its error for an argument.
func (k secretKind[E]) adding(cmd *cobra.Command, o *addOptions, stray string) *cobra.Command {
	cmd.Use, cmd.Short = "add", fmt.Sprintf("Add %s to the secret, or replace its credentials", k.one())
	// cobra's own message would quote the argument, which may be a credential.
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return errors.New(stray)
		}
		return nil
	}
	cmd.Flags().StringVar(&o.url, "url", "", "`URL` of the "+k.Noun)
	cmd.Flags().StringVar(&o.caFile, "ca", "", "`file` with the certificate of the server or of its authority")
	return cmd
}

// secretAdder is what one product's `secret add` has of its own.
type secretAdder[E any] struct {
	example string
	// change applies its own flags to the server's stored entry, or to an empty one. A ca may be empty.
	change func(stored E, url, ca string) (E, error)
	// try fails if the server refuses the entry.
	try func(context.Context, E) error
}

// addCommand makes the `secret add` of a product whose credentials come from flags alone.
func (k secretKind[E]) addCommand(a *app, own secretAdder[E]) *cobra.Command {
	var o addOptions
	cmd := k.adding(&cobra.Command{
		Long: `Add tries the credentials, then stores them. It makes the secret if there is none,
and keeps the other entries. With the --url of an entry, whatever is not given stays.`,
		Example: own.example,
		RunE:    func(cmd *cobra.Command, _ []string) error { return k.add(cmd.Context(), a, own, o) },
	}, &o, "add takes only flags, and credentials come from files")
	cmd.Flags().BoolVar(&o.noCheck, "no-check", false, "do not try them, as for a server that only the function can reach")
	return cmd
}

func (k secretKind[E]) add(ctx context.Context, a *app, own secretAdder[E], o addOptions) error {
	url, err := secret.TidyURL(o.url, "https://HOST:PORT")
	if err != nil {
		return usagef("--url %w", err)
	}
	ca, err := a.readCAFlag("--ca", o.caFile)
	if err != nil {
		return err
	}
	store, entries, err := k.open(ctx, a)
	if err != nil {
		return err
	}
	var entry E
	question := "Add %s to the secret %s?"
	if i := slices.IndexFunc(entries, func(e E) bool { return e.Address() == url }); i >= 0 {
		entry, question = entries[i], "Replace the credentials for %s in the secret %s?"
	}
	if entry, err = own.change(entry, url, ca); err == nil {
		entry, err = entry.Tidy()
	}
	if err != nil {
		return err
	}
	if !o.noCheck {
		if err := own.try(ctx, entry); err != nil {
			return fmt.Errorf("%w\n%s", err, notStored(err))
		}
	}
	if err := a.confirm(ctx, question, entry.Address(), store.ID); err != nil {
		return err
	}
	if entries, err = store.Put(ctx, entry); err != nil {
		return err
	}
	return k.print(a, store.ID, entries)
}

func notStored(err error) string {
	switch failure := cleanup.Classify(err); {
	case failure.Reason == cleanup.UntrustedCertificate:
		return "Nothing was stored. Pass that certificate as --ca"
	case failure.Permanent:
		return "Nothing was stored"
	}
	return "Nothing was stored. If only the function can reach this server, pass --no-check"
}

func (a *app) readCAFlag(flag, path string) (string, error) {
	text, err := a.readPEMFlag(flag, path)
	_, skipped := secret.Certificates(text)
	for _, why := range skipped {
		a.log.Line("Warning: in %s, skipped %s", path, why)
	}
	return text, err
}

// readPEMFlag refuses an empty file, for which knife's own key would be used in silence.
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
