package scan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cli/terminal"
)

// chef-vault keeps who may read the item ITEM in ITEM_keys. In sparse mode each
// reader's key is in an item of its own, ITEM_key_NAME.
const (
	keysSuffix   = "_keys"
	sparseInfix  = "_key_"
	namesInBrief = 5
)

// vault is an item that may be a vault, with the names of all items in its bag.
type vault struct {
	bag, item string
	items     []string
}

// staleKeys is what a vault holds for clients that no longer exist.
type staleKeys struct {
	isVault   bool
	hasSearch bool
	// listed are in its list of clients, which knife vault prunes.
	listed []string
	// stray have only a sparse item left, which knife vault no longer sees.
	stray []string
}

func (o *organization) scanVaults(ctx context.Context, v *survey) error {
	bags, err := o.DataBags(ctx)
	if err != nil {
		return err
	}
	var vaults []vault
	list := func(bag string) ([]string, error) { return o.DataBagItems(ctx, bag) }
	listErr := readEach(ctx, v, bags, list, func(bag string, items []string) {
		for _, item := range items {
			if contains(items, item+keysSuffix) {
				vaults = append(vaults, vault{bag: bag, item: item, items: items})
			}
		}
	})
	if len(vaults) == 0 {
		return listErr
	}
	clients, err := o.clients()
	if err != nil {
		return err
	}
	read := func(vt vault) (staleKeys, error) { return o.readVault(ctx, vt, clients) }
	return cmp.Or(listErr, readEach(ctx, v, vaults, read, func(vt vault, stale staleKeys) { o.fileVault(v, vt, stale) }))
}

// readVault passes over an item with no lists of admins and clients: it is no
// vault, or one so old that its clients cannot be told from its users.
func (o *organization) readVault(ctx context.Context, vt vault, clients []string) (staleKeys, error) {
	fields, err := o.DataBagItem(ctx, vt.bag, vt.item+keysSuffix)
	var admins, readers []string
	if isVault := json.Unmarshal(fields["admins"], &admins) == nil &&
		json.Unmarshal(fields["clients"], &readers) == nil; !isVault {
		return staleKeys{}, err
	}
	var search string
	stale := staleKeys{isVault: true, hasSearch: json.Unmarshal(fields["search_query"], &search) == nil && search != ""}
	missing := func(name string) bool { return !contains(clients, name) && !slices.Contains(admins, name) }

	slices.Sort(readers)
	for _, name := range slices.Compact(slices.Clone(readers)) {
		if missing(name) {
			stale.listed = append(stale.listed, name)
		}
	}
	for _, item := range vt.items {
		name, sparse := strings.CutPrefix(item, vt.item+sparseInfix)
		if !sparse || !missing(name) || contains(readers, name) {
			continue
		}
		// An ordinary item can have such a name, but not the key in it.
		fields, err := o.DataBagItem(ctx, vt.bag, item)
		if err != nil {
			return staleKeys{}, err
		}
		if _, holdsKey := fields[name]; holdsKey && len(fields) == 2 && !contains(vt.items, item+keysSuffix) {
			stale.stray = append(stale.stray, name)
		}
	}
	return stale, nil
}

func (o *organization) fileVault(v *survey, vt vault, stale staleKeys) {
	cause := Cause{Status: Leftover, Kind: VaultItem, Reason: MissingClients}
	switch {
	case len(stale.listed) > 0:
		// A refresh runs the stored search, and fails if there is none.
		verb := []string{"vault", "rotate", "keys"}
		if stale.hasSearch {
			verb = []string{"vault", "refresh"}
		}
		v.add(cause, Finding{
			ID:      vt.bag + "/" + vt.item,
			Detail:  fmt.Sprintf("it has keys for %s: %s", Quantity(len(stale.listed), "missing client"), inBrief(stale.listed)),
			Command: o.knife(append(verb, "--clean-unknown-clients", "--mode", "client"), vt.bag, vt.item),
		})
	case stale.isVault:
		v.part.Healthy++
	}
	for _, name := range stale.stray {
		item := vt.item + sparseInfix + name
		v.add(cause, Finding{
			ID:      vt.bag + "/" + item,
			Detail:  fmt.Sprintf("it is the key of the missing client %s, which %s no longer lists", name, vt.item),
			Command: o.knife([]string{"data", "bag", "delete"}, vt.bag, item),
		})
	}
}

// knife ends the options before the names if one of them could pass for an option.
func (o *organization) knife(words []string, bag, item string) string {
	words = slices.Concat([]string{"knife"}, words, []string{"--server-url", o.URL()})
	if strings.HasPrefix(bag, "-") || strings.HasPrefix(item, "-") {
		words = append(words, "--")
	}
	return terminal.Command(append(words, bag, item)...)
}

func inBrief(names []string) string {
	if len(names) <= namesInBrief {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:namesInBrief], ", "), Number(len(names)-namesInBrief))
}
