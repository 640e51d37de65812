package chefnode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// What only a scan reports.
const (
	VaultItem      cleanup.Kind   = "vault-item"
	MissingClients cleanup.Reason = "missing-clients"
)

// chef-vault keeps who may read the item ITEM in ITEM_keys. In sparse mode each
// reader's key is in an item of its own, ITEM_key_NAME.
const (
	keysSuffix  = "_keys"
	sparseInfix = "_key_"
)

const (
	vaultBatch   = 100
	namesInBrief = 5
)

type dataBags interface {
	DataBags(ctx context.Context) ([]string, error)
	DataBagItems(ctx context.Context, bag string) ([]string, error)
	DataBagItem(ctx context.Context, bag, item string) (map[string]json.RawMessage, error)
}

// vaults finds the keys that an organization's vaults hold for clients that no longer exist.
type vaults struct{ Organization }

// vault is a data bag and, once that is listed, an item in it that may be a vault.
type vault struct {
	bag, item string
	items     []string
	// admins and readers are its lists of users and clients. Both are nil if it is no vault.
	admins, readers []string
	found           []cleanup.Item
}

func readVaults(ctx context.Context, all []*vault, progress cleanup.Progress, read func(*vault) error) error {
	return fanout.Batches(ctx, all, vaultBatch, progress, func(batch []*vault) []error {
		return fanout.Each(parallel, batch, read)
	})
}

func (o vaults) list(ctx context.Context, _ cleanup.Facts, progress cleanup.Progress) (items []cleanup.Item, _ error) {
	names, err := o.DataBags(ctx)
	bags := lists.Map(names, func(name string) *vault { return &vault{bag: name} })
	var all []*vault
	listErr := cmp.Or(err, readVaults(ctx, bags, progress, func(v *vault) (err error) {
		v.items, err = o.DataBagItems(ctx, v.bag)
		return err
	}))
	for _, bag := range bags {
		for _, item := range bag.items {
			if listed(bag.items, item+keysSuffix) {
				all = append(all, &vault{bag: bag.bag, item: item, items: bag.items})
			}
		}
	}
	readErr := readVaults(ctx, all, progress, func(v *vault) error { return o.readLists(ctx, v) })
	if all = slices.DeleteFunc(all, func(v *vault) bool { return v.readers == nil }); len(all) == 0 {
		return nil, cmp.Or(listErr, readErr)
	}
	// The clients are listed last, or one that has only just joined a vault would look missing.
	clients, err := o.Names(ctx, chefapi.ClientKind)
	if err != nil {
		return nil, err
	}
	err = readVaults(ctx, all, progress, func(v *vault) error { return o.findStale(ctx, v, clients) })
	for _, v := range all {
		items = append(items, v.found...)
	}
	return items, cmp.Or(listErr, readErr, err)
}

// readLists passes over an item with no lists of admins and clients: it is no
// vault, or one so old that its clients cannot be told from its users.
func (o vaults) readLists(ctx context.Context, v *vault) error {
	fields, err := o.DataBagItem(ctx, v.bag, v.item+keysSuffix)
	if json.Unmarshal(fields["admins"], &v.admins) != nil || json.Unmarshal(fields["clients"], &v.readers) != nil {
		v.admins, v.readers = nil, nil
	}
	slices.Sort(v.readers)
	return err
}

func (o vaults) findStale(ctx context.Context, v *vault, clients []string) error {
	// knife splits its list at commas, so text that is no client's name could name a live one.
	stays := func(name string) bool {
		return listed(clients, name) || slices.Contains(v.admins, name) || !chefapi.ValidClientName(name)
	}
	// The command names each client. With --clean-unknown-clients a refresh also drops live ones that its search misses.
	missing := slices.DeleteFunc(slices.Compact(slices.Clone(v.readers)), stays)
	whole := o.leftover(v.bag, v.item, "it has keys for missing clients: "+inBrief(missing),
		[]string{"vault", "remove"}, "-C", strings.Join(missing, ","), "--mode", "client")
	if len(missing) == 0 {
		whole.Status = cleanup.NoFinding
	}
	v.found = append(v.found, whole)

	for _, item := range v.items {
		name, sparse := strings.CutPrefix(item, v.item+sparseInfix)
		if !sparse || stays(name) || listed(v.readers, name) {
			continue
		}
		// An ordinary item can have such a name, but not the key in it.
		fields, err := o.DataBagItem(ctx, v.bag, item)
		if err != nil {
			return err
		}
		if _, holdsKey := fields[name]; holdsKey && len(fields) == 2 && !listed(v.items, item+keysSuffix) {
			detail := fmt.Sprintf("it is the key of the missing client %s, which %s no longer lists", name, v.item)
			v.found = append(v.found, o.leftover(v.bag, item, detail, []string{"data", "bag", "delete"}))
		}
	}
	return nil
}

// leftover puts the names last, after the end of knife's options, if one of them could pass for an option.
func (o vaults) leftover(bag, item, detail string, verb []string, options ...string) cleanup.Item {
	names := []string{bag, item}
	options = append(options, "--server-url", o.URL())
	words := slices.Concat([]string{"knife"}, verb, names, options)
	if strings.HasPrefix(bag, "-") || strings.HasPrefix(item, "-") {
		words = slices.Concat([]string{"knife"}, verb, options, []string{"--"}, names)
	}
	return cleanup.Item{
		Ref:    cleanup.Ref{Kind: VaultItem, ID: bag + "/" + item, Organization: o.URL()},
		Status: cleanup.Leftover, Reason: MissingClients, Detail: detail, Command: words,
	}
}

func inBrief(names []string) string {
	if len(names) <= namesInBrief {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesInBrief], ", "), len(names)-namesInBrief)
}
