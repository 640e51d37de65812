package builder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/balancer"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

// build is what was read for one item of work.
type build struct {
	work     cleanup.Work
	settings Settings
	err      error

	// named is the image that the work names, if it names one that exists.
	named      *image.Image
	instanceID string
	instance   instance.Instance

	// The rest is read only for a marked builder that is still there.
	images    []image.Image
	protected bool
	// replacer names what may launch another in its place.
	replacer string
	// firstSeen holds when each image was first known finished, and the instance stopped.
	firstSeen map[string]time.Time

	// listing is zero unless a load balancer lists it, which is read only for a builder that is due to go.
	listing       balancer.Listing
	balancersRead bool
	// unanswered is the failure of a scope that may have such a load balancer.
	unanswered error
}

// Observe implements cleanup.Cleaner.
func (c *Cleaner) Observe(ctx context.Context, facts cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	var ofBuilders, ofLeftovers []cleanup.Work
	for _, w := range work {
		if packer.Takes(w.Kind) {
			ofLeftovers = append(ofLeftovers, w)
		} else {
			ofBuilders = append(ofBuilders, w)
		}
	}
	if len(ofLeftovers) == 0 {
		return c.observeBuilders(ctx, facts, work)
	}
	leftovers, builders := c.Leftovers.Observe(ctx, ofLeftovers), c.observeBuilders(ctx, facts, ofBuilders)
	observations := make([]cleanup.Observation, len(work))
	for i, w := range work {
		if packer.Takes(w.Kind) {
			observations[i], leftovers = leftovers[0], leftovers[1:]
		} else {
			observations[i], builders = builders[0], builders[1:]
		}
	}
	return observations
}

func (c *Cleaner) observeBuilders(ctx context.Context, facts cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
	builds := make([]*build, len(work))
	observations := make([]cleanup.Observation, len(work))
	for i, w := range work {
		builds[i] = &build{work: w, settings: c.Settings}
		observations[i] = builds[i].plans
	}
	if err := c.readSources(ctx, builds); err != nil {
		for _, b := range builds {
			b.err = err
		}
		return observations
	}

	builders := slices.DeleteFunc(builds, func(b *build) bool {
		return !b.instance.State.Alive() || !Marked(b.instance, c.Settings)
	})
	if len(builders) > 0 {
		c.readBuilders(ctx, facts, builders)
		c.readBalancers(ctx, builders)
	}
	return observations
}

func (c *Cleaner) readSources(ctx context.Context, builds []*build) error {
	var imageIDs, instanceIDs []string
	for _, b := range builds {
		if b.work.Kind == ImageKind {
			imageIDs = append(imageIDs, b.work.ID)
		}
	}
	images, err := image.ByID(ctx, c.EC2, imageIDs)
	if err != nil {
		return err
	}
	for _, b := range builds {
		if b.work.Kind == cleanup.Instance {
			b.instanceID = b.work.ID
		} else if named, found := images[b.work.ID]; found {
			b.named, b.instanceID = &named, named.Source
		}
		if b.instanceID != "" {
			instanceIDs = append(instanceIDs, b.instanceID)
		}
	}
	instances, err := instance.ByID(ctx, c.EC2, instanceIDs)
	for _, b := range builds {
		b.instance = instances[b.instanceID]
	}
	return err
}

// readBuilders makes its reads side by side, as none needs another's answer.
func (c *Cleaner) readBuilders(ctx context.Context, facts cleanup.Facts, builders []*build) {
	ids, targets := make([]string, len(builders)), make([]cleanup.Ref, len(builders))
	for i, b := range builders {
		ids[i], targets[i] = b.instanceID, cleanup.Ref{Kind: cleanup.Instance, ID: b.instanceID}
	}
	var images map[string][]image.Image
	var errs []error
	err := fanout.Together(c.Parallel,
		func() (err error) { images, err = image.Naming(ctx, c.EC2, c.Parallel, ids); return err },
		func() error { _, err := facts.Get(ctx, nil, targets...); return err },
		func() error {
			errs = fanout.Each(c.Parallel, builders, func(b *build) error { return c.readBuilder(ctx, facts, b) })
			return nil
		},
	)
	for i, b := range builders {
		b.err, b.images = cmp.Or(err, errs[i]), images[b.instanceID]
		if b.named != nil {
			// A listing can be behind the read by ID.
			b.images = image.OldestFirst(append(slices.Clone(b.images), *b.named))
		}
	}
}

func (c *Cleaner) readBuilder(ctx context.Context, facts cleanup.Facts, b *build) error {
	// Stop protection blocks termination too.
	var termination, stop bool
	err := fanout.Together(c.Parallel,
		func() (err error) {
			termination, err = c.isSet(ctx, b.instanceID, types.InstanceAttributeNameDisableApiTermination)
			return err
		},
		func() (err error) {
			stop, err = c.isSet(ctx, b.instanceID, types.InstanceAttributeNameDisableApiStop)
			return err
		},
		func() (err error) { b.replacer, err = c.replacer(ctx, b.instance); return err },
		func() (err error) { b.firstSeen, err = firstSeen(ctx, facts, b.instanceID); return err },
	)
	b.protected = termination || stop
	return err
}

func firstSeen(ctx context.Context, facts cleanup.Facts, id string) (map[string]time.Time, error) {
	all, err := facts.All(ctx, id)
	if err != nil {
		return nil, err
	}
	times := map[string]time.Time{}
	for _, fact := range all {
		if name, ours := strings.CutPrefix(fact.Name, firstSeenPrefix); ours {
			if times[name], err = cleanup.ReadFact[time.Time](fact); err != nil {
				return nil, err
			}
		}
	}
	return times, nil
}

// isSet reads one kind of protection. A reply that leaves it out does not say that it is off.
func (c *Cleaner) isSet(ctx context.Context, id string, protection types.InstanceAttributeName) (bool, error) {
	out, err := c.EC2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{
		InstanceId: &id, Attribute: protection,
	})
	if err != nil {
		return false, awsapi.Wrap(err, "read %s of %s", protection, id)
	}
	answer := out.DisableApiTermination
	if protection == types.InstanceAttributeNameDisableApiStop {
		answer = out.DisableApiStop
	}
	if answer == nil {
		return false, &cleanup.Failure{Reason: cleanup.BadReply, Err: fmt.Errorf("EC2 left out %s of %s", protection, id)}
	}
	return aws.ToBool(answer.Value), nil
}
