package builder

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"sync"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// What only a scan reports.
const (
	KeyPair       cleanup.Kind   = "key-pair"
	SecurityGroup cleanup.Kind   = "security-group"
	Unused        cleanup.Reason = "unused"
)

const (
	packerGroupDescription = "Temporary group for Packer"
	// surveyPage is the most that each of the listings here allows.
	surveyPage = 200
)

// packerName is what Packer calls a temporary key pair or group: packer_UUID, or once "packer UUID".
// It is compiled on first use, so that a function's start does not pay for it.
var packerName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^packer[_ ]([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
})

// packerTime reads such a name, whose UUID begins with the time by the build host's clock.
func packerTime(name string) (made time.Time, packers bool) {
	uuid := packerName().FindStringSubmatch(name)
	if uuid == nil {
		return time.Time{}, false
	}
	seconds, _ := strconv.ParseInt(uuid[1], 16, 64) // eight hex digits
	return time.Unix(seconds, 0), true
}

// leftover is a key pair or group with Packer's full signature. It is a finding unless it is in use, or
// could belong to a build that has yet to launch.
func (s *survey) leftover(kind cleanup.Kind, id, name *string, made time.Time, tags []types.Tag) cleanup.Item {
	item := cleanup.Item{Ref: cleanup.Ref{Kind: kind, ID: aws.ToString(id)}, Name: aws.ToString(name), Since: made}
	switch {
	case instance.Tags(tags).Keep():
		item.Status, item.Reason = cleanup.Status(cleanup.Kept), cleanup.KeepTag
		item.Detail = "it is tagged " + cleanup.KeepTagKey
	case made.IsZero(), s.env.Now().Sub(made) < s.Settings.MaxAge:
		item.Status = cleanup.NoFinding
	case kind == KeyPair:
		item.Status, item.Reason, item.Detail = cleanup.Leftover, Unused, "no instance or launch template uses it"
		item.Command = s.command("delete-key-pair", "--key-pair-id", item.ID)
	default:
		item.Status, item.Reason = cleanup.Leftover, Unused
		item.Detail = "no network interface, other group or launch template uses it"
		item.Command = s.command("delete-security-group", "--group-id", item.ID)
	}
	return item
}

// uses holds the IDs and names of key pairs and groups that something refers to.
type uses map[string]bool

// spareUsed takes back the findings that something uses. EC2 would not refuse
// to delete any key pair, nor a group that only a launch template names.
func (s *survey) spareUsed(items []cleanup.Item, used uses) ([]cleanup.Item, error) {
	spare := func(used uses) {
		for i, item := range items {
			if item.Status == cleanup.Leftover && (used[item.ID] || used[item.Name]) {
				items[i].Status = cleanup.NoFinding
			}
		}
	}
	spare(used)
	if !slices.ContainsFunc(items, func(item cleanup.Item) bool { return item.Status == cleanup.Leftover }) {
		return items, nil
	}
	templated, err := s.templated()
	if err != nil {
		return nil, err
	}
	spare(templated)
	return items, nil
}

func (s *survey) keyPairs(ctx context.Context, _ cleanup.Facts, _ cleanup.Progress) ([]cleanup.Item, error) {
	out, err := s.ec2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{
		Filters: []types.Filter{instance.Filter("key-name", "packer*")},
	})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe key pairs")
	}
	live, err := s.live()
	if err != nil {
		return nil, err
	}
	used := uses{}
	for _, inst := range live {
		used[inst.KeyName] = true
	}
	var items []cleanup.Item
	for _, key := range out.KeyPairs {
		if _, packers := packerTime(aws.ToString(key.KeyName)); packers {
			items = append(items, s.leftover(KeyPair, key.KeyPairId, key.KeyName, aws.ToTime(key.CreateTime), key.Tags))
		}
	}
	return s.spareUsed(items, used)
}

// groups reads every group, since any one's rules may name a leftover.
func (s *survey) groups(ctx context.Context, _ cleanup.Facts, _ cleanup.Progress) ([]cleanup.Item, error) {
	var items []cleanup.Item
	var ids []string
	used := uses{}
	pages := ec2.NewDescribeSecurityGroupsPaginator(s.ec2, &ec2.DescribeSecurityGroupsInput{
		MaxResults: aws.Int32(surveyPage),
	})
	err := eachPage(ctx, pages, "security groups", func(page *ec2.DescribeSecurityGroupsOutput) {
		for _, group := range page.SecurityGroups {
			id := aws.ToString(group.GroupId)
			made, packers := packerTime(aws.ToString(group.GroupName))
			if packers && aws.ToString(group.Description) == packerGroupDescription {
				items, ids = append(items, s.leftover(SecurityGroup, &id, group.GroupName, made, group.Tags)), append(ids, id)
			}
			for _, rule := range slices.Concat(group.IpPermissions, group.IpPermissionsEgress) {
				for _, pair := range rule.UserIdGroupPairs {
					if named := aws.ToString(pair.GroupId); named != id {
						used[named] = true
					}
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if err := s.noteAttached(ctx, ids, used); err != nil {
		return nil, err
	}
	return s.spareUsed(items, used)
}

// noteAttached asks about interfaces, since not only instances use groups.
func (s *survey) noteAttached(ctx context.Context, groupIDs []string, used uses) error {
	for chunk := range instance.FilterChunks(groupIDs) {
		pages := ec2.NewDescribeNetworkInterfacesPaginator(s.ec2, &ec2.DescribeNetworkInterfacesInput{
			Filters:    []types.Filter{instance.Filter("group-id", chunk...)},
			MaxResults: aws.Int32(surveyPage), IncludeManagedResources: aws.Bool(true),
		})
		err := eachPage(ctx, pages, "network interfaces", func(page *ec2.DescribeNetworkInterfacesOutput) {
			for _, eni := range page.NetworkInterfaces {
				for _, group := range eni.Groups {
					used[aws.ToString(group.GroupId)] = true
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readTemplates reads every version, since an Auto Scaling group or a fleet can be pinned to any.
func (s *survey) readTemplates(ctx context.Context) (uses, error) {
	var all []types.LaunchTemplate
	templates := ec2.NewDescribeLaunchTemplatesPaginator(s.ec2, &ec2.DescribeLaunchTemplatesInput{
		MaxResults: aws.Int32(surveyPage), IncludeManagedResources: aws.Bool(true),
	})
	err := eachPage(ctx, templates, "launch templates", func(page *ec2.DescribeLaunchTemplatesOutput) {
		all = append(all, page.LaunchTemplates...)
	})
	used := uses{}
	for i := 0; i < len(all) && err == nil; i++ {
		versions := ec2.NewDescribeLaunchTemplateVersionsPaginator(s.ec2, &ec2.DescribeLaunchTemplateVersionsInput{
			LaunchTemplateId: all[i].LaunchTemplateId,
			MaxResults:       aws.Int32(surveyPage), IncludeManagedResources: aws.Bool(true),
		})
		err = eachPage(ctx, versions, "launch template versions", func(page *ec2.DescribeLaunchTemplateVersionsOutput) {
			for _, version := range page.LaunchTemplateVersions {
				used.addTemplate(version.LaunchTemplateData)
			}
		})
		if awsapi.Is(err, "InvalidLaunchTemplateId.NotFound") {
			err = nil // a build has just deleted its own
		}
	}
	return used, err
}

func (u uses) addTemplate(data *types.ResponseLaunchTemplateData) {
	if data == nil {
		return
	}
	named := slices.Concat([]string{aws.ToString(data.KeyName)}, data.SecurityGroupIds, data.SecurityGroups)
	for _, eni := range data.NetworkInterfaces {
		named = append(named, eni.Groups...)
	}
	for _, name := range named {
		u[name] = true
	}
}

func eachPage[Page any](ctx context.Context, pages paginator[Page], what string, visit func(Page)) error {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return awsapi.Wrap(err, "describe %s", what)
		}
		visit(page)
	}
	return nil
}
