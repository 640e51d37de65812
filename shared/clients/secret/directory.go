package secret

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

// lifetime bounds how long a warm function overlooks a new entry.
const lifetime = 5 * time.Minute

// Source is where a secret's text comes from.
type Source struct {
	// Name is what errors call it.
	Name string
	Read func(context.Context) ([]byte, error)
}

// In is the Source in Secrets Manager.
func (f Format[E]) In(cfg aws.Config, id string) Source {
	api, name := secretsmanager.NewFromConfig(cfg), fmt.Sprintf("the secret %s (%s)", id, f.Variable)
	return Source{Name: name, Read: func(ctx context.Context) ([]byte, error) {
		out, err := api.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
		if err != nil {
			return nil, awsapi.Wrap(err, "read %s", name)
		}
		if out.SecretString == nil {
			return out.SecretBinary, nil
		}
		return []byte(*out.SecretString), nil
	}}
}

// Given is the Source of entries that are in no secret.
func (f Format[E]) Given(name string, entries ...E) Source {
	return Source{Name: name, Read: func(context.Context) ([]byte, error) { return f.Encode(entries...), nil }}
}

// Each reads a secret and gives use its entries. One that is empty, malformed or of no use is a permanent failure.
func (f Format[E]) Each(ctx context.Context, source Source, use func(E) error) error {
	text, err := source.Read(ctx)
	if err != nil {
		return err
	}
	entries, err := f.Parse(text)
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("it lists no %s; add one with `%s add`", f.Noun, f.Command())
	}
	if err != nil {
		return cleanup.Permanent(cleanup.BadSecret, "%s: %w", source.Name, err)
	}
	for i, entry := range entries {
		if err := use(entry); err != nil {
			return cleanup.Permanent(cleanup.BadSecret, "%s: entry %d: %w", source.Name, i+1, err)
		}
	}
	return nil
}

// Cache holds what was made from a secret. Its zero value is empty, and it is safe for concurrent use.
type Cache[T any] struct {
	mu    sync.Mutex
	value T
	// fresh is the time until which value stands.
	fresh time.Time
	reads int
}

// Loader reads the secret, and makes a cache's new value. It may reuse the old one.
type Loader[T any] func(ctx context.Context, old T) (T, error)

// Get returns the value, which it loads if it is stale.
func (c *Cache[T]) Get(ctx context.Context, now time.Time, load Loader[T]) (value T, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !now.Before(c.fresh) {
		if err := c.load(ctx, now, load); err != nil {
			return value, err
		}
	}
	return c.value, nil
}

// Reads counts the loads so far.
func (c *Cache[T]) Reads() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reads
}

// Reload loads unless that has happened since Reads gave the count, so that
// requests that were refused together cause only one more read.
func (c *Cache[T]) Reload(ctx context.Context, now time.Time, reads int, load Loader[T]) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reads != reads {
		return nil
	}
	return c.load(ctx, now, load)
}

// Forget makes the next Get load.
func (c *Cache[T]) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fresh = time.Time{}
}

func (c *Cache[T]) load(ctx context.Context, now time.Time, load Loader[T]) error {
	value, err := load(ctx, c.value)
	if err == nil {
		c.value, c.fresh, c.reads = value, now.Add(lifetime), c.reads+1
	}
	return err
}

// Directory gives a client, of type C, for each server in a secret.
type Directory[E Entry[E], C any] struct {
	Format Format[E]
	Source Source
	Now    func() time.Time
	// Open makes an entry's client, with no call. The client is kept for as long as the entry is unchanged.
	Open func(E) (C, error)

	cache Cache[[]opened[E, C]]
}

type opened[E, C any] struct {
	entry  E
	client C
}

// Addresses lists the servers, in the secret's order.
func (d *Directory[E, C]) Addresses(ctx context.Context) ([]string, error) {
	servers, err := d.cache.Get(ctx, d.Now(), d.load)
	return lists.Map(servers, func(s opened[E, C]) string { return s.entry.Address() }), err
}

// Use calls a server. After a permanent failure it reads the secret
// again, and calls once more if the entry has changed.
func (d *Directory[E, C]) Use(ctx context.Context, address string, call func(C) error) error {
	used, err := d.find(ctx, address)
	if err != nil {
		return err
	}
	reads := d.cache.Reads()
	if err = call(used.client); err == nil {
		return nil
	}
	switch failure := cleanup.Classify(err); {
	case failure.Permanent:
		if err := d.cache.Reload(ctx, d.Now(), reads, d.load); err != nil {
			return err
		}
		if current, findErr := d.find(ctx, address); findErr == nil && current.entry != used.entry {
			return call(current.client)
		}
	case failure.Reason == cleanup.BadReply:
		// The fix is likely a change to the secret, and a replay follows it closely.
		d.cache.Forget()
	}
	return err
}

func (d *Directory[E, C]) find(ctx context.Context, address string) (opened[E, C], error) {
	servers, err := d.cache.Get(ctx, d.Now(), d.load)
	if err != nil {
		return opened[E, C]{}, err
	}
	i := slices.IndexFunc(servers, func(s opened[E, C]) bool { return s.entry.Address() == address })
	if i < 0 {
		d.cache.Forget()
		return opened[E, C]{}, cleanup.Permanent(cleanup.BadSecret, "%s does not list %.200q", d.Source.Name, address)
	}
	return servers[i], nil
}

func (d *Directory[E, C]) load(ctx context.Context, old []opened[E, C]) (servers []opened[E, C], err error) {
	err = d.Format.Each(ctx, d.Source, func(entry E) error {
		if i := slices.IndexFunc(old, func(s opened[E, C]) bool { return s.entry == entry }); i >= 0 {
			servers = append(servers, old[i])
			return nil
		}
		client, err := d.Open(entry)
		servers = append(servers, opened[E, C]{entry: entry, client: client})
		return err
	})
	return servers, err
}
