package builder

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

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
	// packerPrefix begins the names of Packer's temporary key pairs and security groups.
	packerPrefix = "packer_"
	// launchTime is how long a build may hold its key pair before it has an instance.
	launchTime = time.Hour
	surveyPage = 1000
)

func (s *survey) keyPairs(ctx context.Context, _ cleanup.Facts, _ cleanup.Progress) (items []cleanup.Item, _ error) {
	out, err := s.ec2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{
		Filters: []types.Filter{instance.Filter("key-name", packerPrefix+"*")},
	})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe key pairs")
	}
	live, err := s.live()
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, inst := range live {
		used[inst.KeyName] = true
	}
	for _, key := range out.KeyPairs {
		id, name, made := aws.ToString(key.KeyPairId), aws.ToString(key.KeyName), aws.ToTime(key.CreateTime)
		item := cleanup.Item{Ref: cleanup.Ref{Kind: KeyPair, ID: id}, Name: name, Since: made, Status: cleanup.NoFinding}
		if !used[name] && s.env.Now().Sub(made) >= launchTime {
			item.Status, item.Reason, item.Detail = cleanup.Leftover, Unused, "no instance uses it"
			item.Command = s.command("delete-key-pair", "--key-pair-id", id)
		}
		items = append(items, item)
	}
	return items, nil
}

func (s *survey) groups(ctx context.Context, _ cleanup.Facts, _ cleanup.Progress) (items []cleanup.Item, _ error) {
	var ids []string
	pages := ec2.NewDescribeSecurityGroupsPaginator(s.ec2, &ec2.DescribeSecurityGroupsInput{
		Filters: []types.Filter{instance.Filter("group-name", packerPrefix+"*")}, MaxResults: aws.Int32(surveyPage),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "describe security groups")
		}
		for _, group := range page.SecurityGroups {
			ref := cleanup.Ref{Kind: SecurityGroup, ID: aws.ToString(group.GroupId)}
			ids = append(ids, ref.ID)
			items = append(items, cleanup.Item{Ref: ref, Name: aws.ToString(group.GroupName), Status: cleanup.NoFinding})
		}
	}
	used, err := s.attachedGroups(ctx, ids)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		if item := &items[i]; !used[id] {
			item.Status, item.Reason, item.Detail = cleanup.Leftover, Unused, "no network interface uses it"
			item.Command = s.command("delete-security-group", "--group-id", id)
		}
	}
	return items, nil
}

// attachedGroups asks about interfaces, since not only instances use groups.
func (s *survey) attachedGroups(ctx context.Context, ids []string) (map[string]bool, error) {
	attached := map[string]bool{}
	for chunk := range instance.FilterChunks(ids) {
		pages := ec2.NewDescribeNetworkInterfacesPaginator(s.ec2, &ec2.DescribeNetworkInterfacesInput{
			Filters: []types.Filter{instance.Filter("group-id", chunk...)}, MaxResults: aws.Int32(surveyPage),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, awsapi.Wrap(err, "describe network interfaces")
			}
			for _, eni := range page.NetworkInterfaces {
				for _, group := range eni.Groups {
					attached[aws.ToString(group.GroupId)] = true
				}
			}
		}
	}
	return attached, nil
}
