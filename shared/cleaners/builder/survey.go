package builder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
)

// survey is what the parts of a scan share.
type survey struct {
	*Cleaner
	env cleanup.Env
	ec2 *ec2.Client
	// live asks EC2 once.
	live func() ([]instance.Instance, error)
}

// Survey implements cleanup.Surveyor.
func (c *Cleaner) Survey(ctx context.Context, env cleanup.Env) cleanup.Survey {
	s := &survey{Cleaner: c, env: env, ec2: ec2.NewFromConfig(env.AWS)}
	s.live = sync.OnceValues(func() ([]instance.Instance, error) { return instance.Live(ctx, c.EC2) })
	judging := []string{
		"ec2:DescribeInstances", "ec2:DescribeImages", "ec2:DescribeInstanceAttribute", "ec2:DescribeSpotInstanceRequests",
		"ec2:DescribeFleets", "ec2:DescribeSpotFleetRequests",
	}
	return cleanup.Survey{
		Parts: []cleanup.Part{
			{Name: "marked builders", Needs: judging, List: s.marked},
			{Name: "other instances", Needs: judging, List: s.unmarked},
			{Name: "Packer key pairs", Needs: []string{"ec2:DescribeKeyPairs", "ec2:DescribeInstances"}, List: s.keyPairs},
			{
				Name: "Packer security groups", List: s.groups,
				Needs: []string{"ec2:DescribeSecurityGroups", "ec2:DescribeNetworkInterfaces"},
			},
		},
		Readings: map[cleanup.Reason]cleanup.Reading{
			StillYoung: {Status: cleanup.Status(cleanup.Kept)},
			Abandoned: {
				Advice: "A builder is stopped first where it can be, and terminated once it has been stopped for the maximum age.",
			},
			NotMarked: {Advice: "These look like builders, but Sexton ends only marked ones. Check each, then tag it " +
				"sexton:builder=true. For later builds, add that tag to the template (in Packer, run_tags) or the Name " +
				"to SEXTON_BUILDER_NAMES."},
			Unused: {Advice: "A killed Packer build leaves these behind. Delete them while no build is starting."},
		},
	}
}

func itemOf(inst instance.Instance) cleanup.Item {
	return cleanup.Item{Ref: cleanup.Ref{Kind: cleanup.Instance, ID: inst.ID}, Name: inst.Tags["Name"]}
}

func (s *survey) marked(context.Context, cleanup.Facts, cleanup.Progress) (items []cleanup.Item, _ error) {
	live, err := s.live()
	for _, inst := range live {
		if Marked(inst, s.Settings) {
			items = append(items, itemOf(inst))
		}
	}
	return items, err
}

// unmarked goes by the instances' own signs even if the images cannot be read.
func (s *survey) unmarked(ctx context.Context, _ cleanup.Facts, _ cleanup.Progress) (items []cleanup.Item, _ error) {
	live, err := s.live()
	if err != nil {
		return nil, err
	}
	// The pattern takes in From-Instance in any letter case.
	images, err := image.Matching(ctx, s.EC2, "tag-key", "*????-????????*")
	provisioned := map[string]string{}
	for _, made := range images {
		if made.Provisioned {
			provisioned[made.Source] = made.ID
		}
	}
	for _, inst := range live {
		item, signs := itemOf(inst), signsOfBuilder(inst, provisioned[inst.ID])
		switch {
		case Marked(inst, s.Settings):
			continue
		case len(signs) == 0, inst.Tags.Keep(), inst.Tags.OptOut(Tag):
			item.Status = cleanup.NoFinding
		default:
			item.Status, item.Reason, item.Instance, item.Since = cleanup.Unproven, NotMarked, inst.ID, inst.Launched
			item.Detail = fmt.Sprintf("%s, with %s", inst.State, strings.Join(signs, " and "))
			item.Command = s.command("create-tags", "--resources", inst.ID, "--tags", "Key="+Tag+",Value=true")
		}
		items = append(items, item)
	}
	return items, err
}

func signsOfBuilder(inst instance.Instance, provisionedImage string) []string {
	var signs []string
	for _, key := range slices.Sorted(maps.Keys(inst.Tags)) {
		if levenshtein.ComputeDistance(strings.ToLower(strings.TrimSpace(key)), Tag) <= 2 {
			signs = append(signs, fmt.Sprintf("the tag %q=%q, which is not quite %s=true", key, inst.Tags[key], Tag))
		}
	}
	if strings.HasPrefix(inst.KeyName, packerPrefix) {
		signs = append(signs, "a packer_ key pair")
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
	return signs
}

func (s *survey) command(action string, args ...string) []string {
	return append([]string{"aws", "ec2", action, "--region", s.env.Region}, args...)
}
