package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/stack"
	"github.com/sexton/sexton/shared/clients/secret"
)

// secretKind makes one product's `secret` commands.
type secretKind[E secret.Entry[E]] struct {
	secret.Format[E]
	function cleanup.Function
	setting  cleanup.Setting
	// names reports whether a person's text means the entry with that URL. example is such a text.
	names   func(text, url string) bool
	example string
}

// secretReport is the JSON of every secret command: the secret as it now is. It has one of the two lists.
type secretReport struct {
	Secret        string           `json:"secret"`
	Organizations []secret.Summary `json:"organizations,omitzero"`
	Servers       []secret.Summary `json:"servers,omitzero"`
}

// namesServer reports whether a person's text is a server's URL or its host.
func namesServer(text, address string) bool {
	if tidy, err := secret.TidyURL(text, ""); err == nil {
		return tidy == address
	}
	u, err := url.Parse(address)
	text = strings.ToLower(strings.TrimSpace(text))
	return err == nil && (text == u.Host || text == u.Hostname())
}

func (k secretKind[E]) defaultID() string { return "sexton/" + strings.ToLower(k.Product) }

// one is the noun with its article.
func (k secretKind[E]) one() string {
	if strings.ContainsAny(k.Noun[:1], "aeiou") {
		return "an " + k.Noun
	}
	return "a " + k.Noun
}

func (k secretKind[E]) command(a *app, add *cobra.Command) *cobra.Command {
	firstExample, _, _ := strings.Cut(add.Example, "\n")
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Manage the secret that holds the " + k.Product + " credentials",
		Long: fmt.Sprintf("The secret has one entry for each %s %s. These commands need no stack, and never print "+
			"a key or a token.", k.Product, k.Noun),
		Example: firstExample + "\n  " + k.Command() + " list",
	}
	cmd.PersistentFlags().StringVar(&a.flags.secret, "secret", "",
		"`name` or ARN of the secret (default: the stack's, or else "+k.defaultID()+")")
	cmd.AddCommand(add, &cobra.Command{
		Use:     "list",
		Short:   "Show the " + k.Noun + "s in the secret",
		Example: "  " + k.Command() + " list --secret " + k.defaultID(),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return k.list(cmd.Context(), a) },
	}, &cobra.Command{
		Use:     "remove " + strings.ToUpper(k.Noun),
		Short:   "Take " + k.one() + " out of the secret, by name or URL",
		Example: "  " + k.Command() + " remove " + k.example,
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return k.remove(cmd.Context(), a, args[0]) },
	})
	return cmd
}

func (k secretKind[E]) storeAt(cfg aws.Config, id string) secret.Store[E] {
	return secret.Store[E]{Format: k.Format, API: secretsmanager.NewFromConfig(cfg), ID: id}
}

// open finds the secret that a command is about, and reads it.
func (k secretKind[E]) open(ctx context.Context, a *app) (store secret.Store[E], entries []E, _ error) {
	c, err := a.connect(ctx)
	if err != nil {
		return store, nil, err
	}
	id := a.flags.secret
	if id == "" {
		if id, err = k.inStack(ctx, a); err != nil {
			return store, nil, fmt.Errorf("%w\nWith --secret, no stack is needed", err)
		}
	}
	// The settings' own check, which does not echo what may be the secret itself.
	id = cmp.Or(id, a.getenv(k.Variable), k.defaultID())
	if id, err = k.setting.Format.Read(strings.TrimSpace(id)); err != nil {
		return store, nil, usagef("--secret, like %s, must be the name or ARN of a Secrets Manager secret", k.Variable)
	}
	store = k.storeAt(c.aws, id)
	entries, err = store.Entries(ctx)
	return store, entries, err
}

// inStack is empty where there is no stack yet, or one without the function.
func (k secretKind[E]) inStack(ctx context.Context, a *app) (string, error) {
	s, err := a.loadStack(ctx)
	if errors.Is(err, stack.ErrNotFound) && a.flags.stack == "" {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	f, _ := s.Function(k.function)
	return f.Settings.Values.Text(k.setting), nil
}

func (k secretKind[E]) list(ctx context.Context, a *app) error {
	store, entries, err := k.open(ctx, a)
	if err != nil {
		return err
	}
	return k.print(a, store.ID, entries)
}

func (k secretKind[E]) remove(ctx context.Context, a *app, name string) error {
	store, entries, err := k.open(ctx, a)
	if err != nil {
		return err
	}
	named := slices.DeleteFunc(slices.Clone(entries), func(e E) bool { return !k.names(name, e.Address()) })
	switch {
	case len(named) == 0:
		return fmt.Errorf("the secret %s has no %s %.200q; see `%s list`", store.ID, k.Noun, name, k.Command())
	case len(named) > 1:
		return usagef("%s and %s both have that name; give the URL", named[0].Address(), named[1].Address())
	case len(entries) == 1:
		a.log.Line("This is the last %s. With none, the %s function dead-letters its work, unless %sMode is off.",
			k.Noun, k.Product, k.Product)
	}
	if err := a.confirm(ctx, "Remove %s from the secret %s?", named[0].Address(), store.ID); err != nil {
		return err
	}
	entries, err = store.Update(ctx, func(entries []E) []E {
		return slices.DeleteFunc(entries, func(e E) bool { return e.Address() == named[0].Address() })
	})
	if err != nil {
		return err
	}
	return k.print(a, store.ID, entries)
}

func (k secretKind[E]) print(a *app, id string, entries []E) error {
	summaries := make([]secret.Summary, len(entries))
	for i, entry := range entries {
		var err error
		if summaries[i], err = entry.Summary(); err != nil {
			return fmt.Errorf("%s: %w", entry, err)
		}
	}
	report := secretReport{Secret: id, Servers: summaries}
	if k.Noun == "organization" {
		report = secretReport{Secret: id, Organizations: summaries}
	}
	return a.print(report, func() {
		if len(entries) == 0 {
			a.out.Line("The secret %s is empty or does not exist. Add %s with `%s add`.", id, k.one(), k.Command())
			return
		}
		a.out.Line("The secret %s holds:", id)
		table := a.out.Table(strings.ToUpper(k.Noun), "CLIENT", "FINGERPRINT", "CERTIFICATES")
		for _, s := range summaries {
			trust := "the system's"
			if s.Certificates > 0 {
				trust = fmt.Sprintf("%d, valid until %s", s.Certificates, s.Expires.Format(time.DateOnly))
			}
			if s.PuppetDB != "" {
				s.URL += " with " + s.PuppetDB
			}
			table.Row(s.URL, cmp.Or(s.Client, "a token"), s.Fingerprint[:16], trust)
		}
		table.Print()
	})
}
