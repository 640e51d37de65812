package puppet

import (
	"cmp"
	"context"
	"slices"

	"github.com/sexton/sexton/shared/cleaners/imaged"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

func imagesKey(instanceID string) cleanup.FactKey {
	return cleanup.FactKey{Subject: instanceID, Name: "puppet images"}
}

// Inspect implements registry.Inspector. It finds what runs from the images of the cases' instances.
func (r *Registry) Inspect(ctx context.Context, env cleanup.Env, facts cleanup.Facts, cases []*registry.Case[Entry]) {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c *registry.Case[Entry]) bool { return c.Owner.ID == "" })
	err := r.followImages(ctx, r.EC2(env), facts, cases)
	for _, c := range cases {
		c.Err = cmp.Or(c.Err, err)
	}
}

func (r *Registry) followImages(
	ctx context.Context, api imaged.EC2, facts cleanup.Facts, cases []*registry.Case[Entry],
) error {
	ids, keys := make([]string, len(cases)), make([]cleanup.FactKey, len(cases))
	for i, c := range cases {
		ids[i], keys[i] = c.Owner.ID, imagesKey(c.Owner.ID)
	}
	made, err := image.MadeFrom(ctx, api, ids)
	if err != nil {
		return err
	}
	known, err := facts.Get(ctx, keys)
	if err != nil {
		return err
	}
	sets := make([]imaged.Images, len(cases))
	for i, c := range cases {
		sets[i], c.Err = imaged.Recall(known, keys[i], made[ids[i]])
	}
	clones, err := imaged.Clones(ctx, api, sets)
	if err == nil && len(clones) > 0 {
		clones, err = r.withoutCertificates(ctx, clones)
	}
	for i, c := range cases {
		c.Entry.images, c.Entry.learned = sets[i], sets[i].Remember(known, keys[i], r.Now())
		if n := slices.IndexFunc(clones, sets[i].Launched); n >= 0 {
			c.Entry.clone = clones[n]
		}
	}
	return err
}

// withoutCertificates leaves the clones whose ID no certificate holds. One that has
// only a clone's host name may be that of an earlier machine at the same address.
func (r *Registry) withoutCertificates(ctx context.Context, clones []instance.Instance) ([]instance.Instance, error) {
	own := map[string]bool{}
	err := r.List(ctx, func(lead registry.Lead) {
		for _, id := range lead.Instances {
			own[id] = true
		}
	})
	return slices.DeleteFunc(clones, func(clone instance.Instance) bool { return own[clone.ID] }), err
}
