package builder

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

// unmarked lists the instances that look like builders, by their own signs even if the images cannot be read.
func (s *survey) unmarked(ctx context.Context, facts cleanup.Facts, _ cleanup.Progress) ([]cleanup.Item, error) {
	live, err := s.live()
	if err != nil {
		return nil, err
	}
	// The pattern takes in From-Instance in any letter case.
	images, imagesErr := image.Matching(ctx, s.EC2, "tag-key", "*????-????????*")
	provisioned := map[string]string{}
	for _, made := range images {
		if made.Provisioned {
			provisioned[made.Source] = made.ID
		}
	}
	var items, markable []cleanup.Item
	for _, inst := range live {
		if Marked(inst, s.Settings) {
			continue
		}
		item := itemOf(inst)
		signs, telling := signsOfBuilder(inst, provisioned[inst.ID])
		item.Status, item.Reason, item.Instance, item.Since = cleanup.Unproven, NotMarked, inst.ID, inst.Launched
		item.Detail = fmt.Sprintf("%s, with %s", inst.State, strings.Join(signs, " and "))
		if len(signs) == 0 || inst.Tags.Keep() {
			item.Status = cleanup.NoFinding
		} else if telling && !inst.Tags.OptOut(Tag) {
			markable = append(markable, item)
			continue
		}
		items = append(items, item)
	}
	err = s.offerMarks(ctx, facts, markable)
	return append(items, markable...), cmp.Or(imagesErr, err)
}

// signsOfBuilder returns none for an instance whose tag says no. A telling sign is one that a lasting server lacks.
func signsOfBuilder(inst instance.Instance, provisionedImage string) (signs []string, telling bool) {
	for _, key := range slices.Sorted(maps.Keys(inst.Tags)) {
		if levenshtein.ComputeDistance(strings.ToLower(strings.TrimSpace(key)), Tag) > 2 {
			continue
		}
		if !slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(strings.TrimSpace(inst.Tags[key]))) {
			return nil, false
		}
		signs = append(signs, fmt.Sprintf("the tag %q=%q, which is not quite %s=true", key, inst.Tags[key], Tag))
	}
	packers := packer.Temporary(inst.KeyName)
	if packers {
		signs = append(signs, "Packer's temporary key pair")
	}
	if name, _ := inst.Tags.Fold("Name"); strings.EqualFold(name, "Packer Builder") {
		signs = append(signs, "Packer's name")
	}
	if _, tagged := inst.Tags["Ec2ImageBuilderArn"]; tagged || inst.Tags["CreatedBy"] == "EC2 Image Builder" {
		signs = append(signs, "EC2 Image Builder's tags")
	}
	if provisionedImage != "" {
		signs = append(signs, "its ID in the From-Instance tag of "+provisionedImage)
	}
	telling = len(signs) > 0
	if !packers && strings.HasPrefix(inst.KeyName, "packer_") {
		signs = append(signs, "a packer_ key pair that may be a permanent one")
	}
	return signs, telling
}

// offerMarks gives the command that marks an instance only if the guards would then let it go.
func (s *survey) offerMarks(ctx context.Context, facts cleanup.Facts, items []cleanup.Item) (err error) {
	work := make([]cleanup.Work, len(items))
	for i, item := range items {
		work[i] = cleanup.Work{Ref: item.Ref, Origin: cleanup.FromSweep, Received: s.env.Now()}
	}
	supposing := *s.Cleaner
	supposing.EC2 = allMarked{s.EC2}
	for i, observation := range supposing.Observe(ctx, facts, work) {
		plan := observation(s.env.Now())[0]
		if err = cmp.Or(err, plan.Err); plan.Outcome == cleanup.Kept {
			items[i].Detail += "; marked or not, it stays: " + plan.Detail
		} else if plan.Err == nil {
			items[i].Command = s.command("create-tags", "--resources", items[i].ID, "--tags", "Key="+Tag+",Value=true")
		}
	}
	return err
}

// allMarked shows every instance as it would be once that command had run.
type allMarked struct{ API }

func (a allMarked) DescribeInstances(
	ctx context.Context, in *ec2.DescribeInstancesInput, options ...func(*ec2.Options),
) (*ec2.DescribeInstancesOutput, error) {
	out, err := a.API.DescribeInstances(ctx, in, options...)
	if err != nil {
		return nil, err
	}
	for _, reservation := range out.Reservations {
		for i := range reservation.Instances {
			inst := &reservation.Instances[i]
			inst.Tags = append(inst.Tags, types.Tag{Key: aws.String(Tag), Value: aws.String("true")})
		}
	}
	return out, nil
}
