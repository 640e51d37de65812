package scan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
)

func (s *scanner) scanBuilders(ctx context.Context) {
	s.survey(ctx, Part{Name: "marked builders", Needs: s.withLedger(builder.Function,
		"ec2:DescribeInstances", "ec2:DescribeImages", "ec2:DescribeInstanceAttribute", "ec2:DescribeSpotInstanceRequests",
	)}, markedBuilders)
	s.survey(ctx, Part{
		Name: "other instances", Needs: []string{"ec2:DescribeInstances", "ec2:DescribeImages"},
	}, unmarkedBuilders)
}

func markedBuilders(ctx context.Context, v *survey) error {
	live, err := v.live()
	if err != nil {
		return err
	}
	e := v.engine(builder.Spec)
	var candidates []candidate
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := e.List(ctx, cursor)
		if err != nil {
			return err
		}
		for _, found := range page.Found {
			candidates = append(candidates, candidate{
				ref: found.Target, instance: found.Instance, name: live[found.Target.ID].Tags["Name"],
			})
		}
		cursor = page.Next
	}
	return v.judge(ctx, e, candidates, batchSize)
}

// unmarkedBuilders goes by the instances' own signs even if the images cannot be read.
func unmarkedBuilders(ctx context.Context, v *survey) error {
	live, err := v.live()
	if err != nil {
		return err
	}
	images, err := builder.Images(ctx, v.ec2)
	provisioned := map[string]string{}
	for _, image := range images {
		if image.Provisioned {
			provisioned[image.Source] = image.ID
		}
	}
	for id, inst := range live {
		if builder.Marked(inst, builder.ReadSettings(v.Settings[builder.Function].Values)) {
			continue
		}
		signs := signsOfBuilder(inst, provisioned[id])
		if len(signs) == 0 || disowned(inst) {
			v.part.Healthy++
			continue
		}
		v.add(Cause{Status: Unproven, Kind: cleanup.Instance, Reason: builder.NotMarked}, Finding{
			ID: id, Name: inst.Tags["Name"], Instance: id, Since: inst.Launched,
			Detail:  fmt.Sprintf("%s, with %s", inst.State, strings.Join(signs, " and ")),
			Command: v.ec2Command("create-tags", "--resources", id, "--tags", "Key="+builder.Tag+",Value=true"),
		})
	}
	return err
}

// disowned is true once a person has said that the instance is to stay.
func disowned(inst instance.Instance) bool {
	value, _ := inst.Tags.Fold(builder.Tag)
	return inst.Tags.Keep() || strings.EqualFold(value, "false")
}

func signsOfBuilder(inst instance.Instance, provisionedImage string) []string {
	var signs []string
	for _, key := range slices.Sorted(maps.Keys(inst.Tags)) {
		if editDistance(strings.ToLower(strings.TrimSpace(key)), builder.Tag) <= 2 {
			signs = append(signs, fmt.Sprintf("the tag %q=%q, which is not quite %s=true", key, inst.Tags[key], builder.Tag))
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

// editDistance is Levenshtein's, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
