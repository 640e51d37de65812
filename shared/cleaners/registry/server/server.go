// Package server holds what registries behind a secret share: their settings, their
// constructor, and the listing and health check that go through each server in the secret.
package server

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/secret"
)

// Directory gives a client, of type C, for each server in a secret. A secret.Directory is one.
type Directory[C any] interface {
	Addresses(ctx context.Context) ([]string, error)
	Use(ctx context.Context, address string, call func(C) error) error
}

// Product is one self-hosted product. S is an entry of its secret, and C a client of one server.
type Product[S secret.Entry[S], C any] struct {
	Secret   secret.Format[S]
	Commands secret.Commands[S]
	// Open makes a server's client, with no call.
	Open func(S) (C, error)
	// OpenIn takes its place for a client that needs the ledger or the clock.
	OpenIn func(cleanup.Env, S) (C, error)
	// List returns a lead for each of one server's entries. With an error, it returns those that it has found.
	List  func(ctx context.Context, client C, address string) ([]registry.Lead, error)
	Check Check[C]
}

// Check is the health check of one server.
type Check[C any] struct {
	// Try tests the credentials, and changes nothing.
	Try func(ctx context.Context, client C, now time.Time) error
	// Shows is what a success means, as in "it takes the token".
	Shows string
	// Fix says what to do about a failure.
	Fix func(error) string
}

// Describe completes a registry's description with the secret, its commands, the VPC and the constructor.
// build makes the cleaner of the servers in a directory.
func Describe[S secret.Entry[S], C any, E registry.Entry](
	product Product[S, C], build func(Directory[C], cleanup.Env) *registry.Cleaner[E], spec cleanup.Spec,
) cleanup.Spec {
	name := product.Secret.Product
	spec.Secret = product.Secret.Form(product.Commands)
	settings := cleanup.Secret{ID: spec.Secret.Setting, Key: cleanup.SecretKeySetting(name)}
	spec.Settings = slices.Insert(spec.Settings, 0, settings.ID, settings.Key)
	spec.Rights.Secrets = append(spec.Rights.Secrets, settings)
	spec.Rights.Operator = append(spec.Rights.Operator, cleanup.EditSecret(name))
	spec.Lambda.Subnets = cleanup.SubnetsSetting(name)
	spec.Lambda.SecurityGroups = cleanup.SecurityGroupsSetting(name)
	spec.New = func(env cleanup.Env) (cleanup.Capabilities, error) {
		id, open := env.Settings.Text(settings.ID), product.Open
		if product.OpenIn != nil {
			open = func(entry S) (C, error) { return product.OpenIn(env, entry) }
		}
		cleaner := build(&secret.Directory[S, C]{
			Format: product.Secret, Source: product.Secret.In(env.Home, id), Now: env.Now, Open: open,
		}, env)
		if id == "" {
			cleaner.Skipped = "no " + name + " secret is set or can be read: store one with `" + cleanup.SecretCommand(name) +
				" add`, or set " + settings.ID.Variable
		}
		return cleaner.Capabilities(), nil
	}
	return spec
}

// Registry is a registry on servers. It has its List from the Servers that it embeds.
type Registry[E registry.Entry] interface {
	registry.Registry[E]
	registry.Lister
}

// New is registry.New for a registry on servers, which all of a hub's scopes share, and which takes a secret to read.
func New[E registry.Entry](env cleanup.Env, r Registry[E], o registry.Options[E]) *registry.Cleaner[E] {
	o.Shared, o.Lister = true, r
	o.Needs = slices.Concat(o.Needs, []string{"secretsmanager:GetSecretValue"})
	return registry.New(env, r, o)
}

// Servers are a product's servers. A registry embeds them, and so has its List and its Check.
type Servers[C any] struct {
	Directory[C]
	product string
	list    func(ctx context.Context, client C, address string) ([]registry.Lead, error)
	check   Check[C]
}

// Servers returns those in a directory.
func (p Product[S, C]) Servers(directory Directory[C]) Servers[C] {
	return Servers[C]{Directory: directory, product: p.Secret.Product, list: p.List, check: p.Check}
}

// List implements registry.Lister.
func (s Servers[C]) List(ctx context.Context, visit func(registry.Lead)) (complete []string, err error) {
	addresses, err := s.Addresses(ctx)
	for _, address := range addresses {
		// Use may call twice, so only what the last call found is visited.
		var leads []registry.Lead
		listErr := s.Use(ctx, address, func(client C) (err error) {
			leads, err = s.list(ctx, client, address)
			return err
		})
		for _, lead := range leads {
			visit(lead)
		}
		if listErr == nil {
			complete = append(complete, address)
		}
		err = errors.Join(err, listErr)
	}
	return complete, err
}

// Check implements registry.Registry.
func (s Servers[C]) Check(ctx context.Context, from registry.Sources) []cleanup.Health {
	addresses, err := s.Addresses(ctx)
	secretFix := "Store the credentials with `" + cleanup.SecretCommand(s.product) + " add`. " +
		"In a VPC, the function needs a way to Secrets Manager."
	checks := []cleanup.Health{cleanup.Probe("secret", err, "it lists "+strings.Join(addresses, ", "), secretFix)}
	for _, address := range addresses {
		fix := ""
		err := s.Use(ctx, address, func(client C) error { return s.check.Try(ctx, client, from.Now()) })
		if err != nil {
			fix = s.check.Fix(err)
		}
		checks = append(checks, cleanup.Probe(strings.ToLower(s.product)+" "+address, err, s.check.Shows, fix))
	}
	return checks
}
