package builder

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/fanout"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// build is what was read for one item of work.
type build struct {
	work     cleanup.Work
	settings Settings
	err      error

	// named is the image that the work names, if it names one that exists.
	named      *Image
	instanceID string
	instance   instance.Instance

	// The rest is read only for a marked builder that is still there.
	images     []Image
	protected  bool
	persistent bool
	// firstSeen holds when each image was first known finished, and the instance stopped.
	firstSeen map[string]time.Time
}

// Observe implements cleanup.Cleaner.
func (c *Cleaner) Observe(ctx context.Context, memory cleanup.Facts, work []cleanup.Work) []cleanup.Observation {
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
	if len(builders) == 0 {
		return observations
	}
	// No filter matches From-Instance in every letter case, so all images are listed.
	images, err := Images(ctx, c.EC2)
	errs := fanout.Each(c.Parallel, builders, func(b *build) error {
		if err != nil {
			return err
		}
		return c.readBuilder(ctx, memory, b, images)
	})
	for i, b := range builders {
		b.err = errs[i]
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
	images, err := c.imagesByID(ctx, imageIDs)
	if err != nil {
		return err
	}
	for _, b := range builds {
		if b.work.Kind == cleanup.Instance {
			b.instanceID = b.work.ID
		} else if image, found := images[b.work.ID]; found {
			b.named, b.instanceID = &image, image.Source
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

func (c *Cleaner) readBuilder(ctx context.Context, memory cleanup.Facts, b *build, images []Image) (err error) {
	for _, image := range images {
		if image.Source == b.instanceID {
			b.images = append(b.images, image)
		}
	}
	if b.protected, err = c.protected(ctx, b.instanceID); err != nil {
		return err
	}
	if b.persistent, err = c.persistent(ctx, b.instance); err != nil {
		return err
	}
	facts, err := memory.All(ctx, b.instanceID)
	if err != nil {
		return err
	}
	b.firstSeen = map[string]time.Time{}
	for _, fact := range facts {
		if name, ours := strings.CutPrefix(fact.Name, firstSeenPrefix); ours {
			if b.firstSeen[name], err = cleanup.ReadFact[time.Time](fact); err != nil {
				return err
			}
		}
	}
	return nil
}

// protected reads both kinds of protection: stop protection blocks termination too.
func (c *Cleaner) protected(ctx context.Context, id string) (bool, error) {
	for _, attribute := range []types.InstanceAttributeName{
		types.InstanceAttributeNameDisableApiTermination, types.InstanceAttributeNameDisableApiStop,
	} {
		out, err := c.EC2.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{
			InstanceId: &id, Attribute: attribute,
		})
		if err != nil {
			return false, awsapi.Wrap(err, "read %s of %s", attribute, id)
		}
		if isSet(out.DisableApiTermination) || isSet(out.DisableApiStop) {
			return true, nil
		}
	}
	return false, nil
}

func isSet(attribute *types.AttributeBooleanValue) bool {
	return attribute != nil && aws.ToBool(attribute.Value)
}

// persistent reports whether a Spot request would launch a replacement. A
// request that EC2 does not show is not known to be harmless.
func (c *Cleaner) persistent(ctx context.Context, inst instance.Instance) (bool, error) {
	if inst.SpotRequest == "" {
		return false, nil
	}
	out, err := c.EC2.DescribeSpotInstanceRequests(ctx, &ec2.DescribeSpotInstanceRequestsInput{
		Filters: []types.Filter{instance.Filter("spot-instance-request-id", inst.SpotRequest)},
	})
	if err != nil {
		return false, awsapi.Wrap(err, "describe Spot request %s", inst.SpotRequest)
	}
	harmless := slices.ContainsFunc(out.SpotInstanceRequests, func(r types.SpotInstanceRequest) bool {
		return aws.ToString(r.SpotInstanceRequestId) == inst.SpotRequest &&
			(r.Type == types.SpotInstanceTypeOneTime || r.State == types.SpotInstanceStateCancelled)
	})
	return !harmless, nil
}
