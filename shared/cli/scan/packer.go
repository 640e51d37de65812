package scan

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	// packerPrefix begins the names of Packer's temporary key pairs and security groups.
	packerPrefix = "packer_"
	// launchTime is how long a build may hold its key pair before it has an instance.
	launchTime = time.Hour
	pageSize   = 1000
)

func (s *scanner) scanPacker(ctx context.Context) {
	s.survey(ctx, Part{
		Name: "Packer key pairs", Needs: []string{"ec2:DescribeKeyPairs", "ec2:DescribeInstances"},
	}, unusedKeyPairs)
	s.survey(ctx, Part{
		Name: "Packer security groups", Needs: []string{"ec2:DescribeSecurityGroups", "ec2:DescribeNetworkInterfaces"},
	}, unusedGroups)
}

func unusedKeyPairs(ctx context.Context, v *survey) error {
	out, err := v.ec2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{
		Filters: []types.Filter{instance.Filter("key-name", packerPrefix+"*")},
	})
	if err != nil {
		return awsapi.Wrap(err, "describe key pairs")
	}
	live, err := v.live()
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, inst := range live {
		used[inst.KeyName] = true
	}
	for _, key := range out.KeyPairs {
		id, name, made := aws.ToString(key.KeyPairId), aws.ToString(key.KeyName), aws.ToTime(key.CreateTime)
		if used[name] || v.Now().Sub(made) < launchTime {
			v.part.Healthy++
			continue
		}
		v.add(Cause{Status: Leftover, Kind: KeyPair, Reason: Unused}, Finding{
			ID: id, Name: name, Since: made, Detail: "no instance uses it",
			Command: v.ec2Command("delete-key-pair", "--key-pair-id", id),
		})
	}
	return nil
}

func unusedGroups(ctx context.Context, v *survey) error {
	names := map[string]string{}
	var ids []string
	pages := ec2.NewDescribeSecurityGroupsPaginator(v.ec2, &ec2.DescribeSecurityGroupsInput{
		Filters: []types.Filter{instance.Filter("group-name", packerPrefix+"*")}, MaxResults: aws.Int32(pageSize),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return awsapi.Wrap(err, "describe security groups")
		}
		for _, group := range page.SecurityGroups {
			id := aws.ToString(group.GroupId)
			names[id], ids = aws.ToString(group.GroupName), append(ids, id)
		}
	}
	used, err := v.attachedGroups(ctx, ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if used[id] {
			v.part.Healthy++
			continue
		}
		v.add(Cause{Status: Leftover, Kind: SecurityGroup, Reason: Unused}, Finding{
			ID: id, Name: names[id], Detail: "no network interface uses it",
			Command: v.ec2Command("delete-security-group", "--group-id", id),
		})
	}
	return nil
}

// attachedGroups asks about interfaces, since not only instances use groups.
func (s *scanner) attachedGroups(ctx context.Context, ids []string) (map[string]bool, error) {
	attached := map[string]bool{}
	for chunk := range slices.Chunk(ids, instance.MaxFilterValues) {
		pages := ec2.NewDescribeNetworkInterfacesPaginator(s.ec2, &ec2.DescribeNetworkInterfacesInput{
			Filters: []types.Filter{instance.Filter("group-id", chunk...)}, MaxResults: aws.Int32(pageSize),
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
