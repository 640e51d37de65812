package launch

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

// Page is one page of what All lists. The first has no token, and the last no next.
// It is no Listing, since a part cannot show that nothing refers to a resource.
func (c Client) Page(
	ctx context.Context, kind cleanup.Kind, keyPairNames, token string,
) (page []Resource, next string, err error) {
	switch kind {
	case KeyPair:
		page, err = c.keyPairs(ctx, "key-name", []string{keyPairNames}, false)
		return page, "", err
	case Group:
		return c.pageOfGroups(ctx, nil, token)
	default:
		return c.pageOfTemplates(ctx, token)
	}
}

// groups lists every security group, since any one's rules may name another. Those with these IDs get a Recipe.
func (c Client) groups(ctx context.Context, ids []string) ([]Resource, error) {
	ids = slices.Sorted(slices.Values(ids))
	return allPages(func(token string) ([]Resource, string, error) { return c.pageOfGroups(ctx, ids, token) })
}

// templates lists every launch template.
func (c Client) templates(ctx context.Context) ([]Resource, error) {
	return allPages(func(token string) ([]Resource, string, error) { return c.pageOfTemplates(ctx, token) })
}

func allPages(read func(token string) (page []Resource, next string, err error)) (all []Resource, _ error) {
	for token := ""; ; {
		page, next, err := read(token)
		if all, token = append(all, page...), next; token == "" {
			return all, err
		}
	}
}

func (c Client) pageOfGroups(
	ctx context.Context, sortedIDs []string, token string,
) (page []Resource, next string, _ error) {
	in := &ec2.DescribeSecurityGroupsInput{MaxResults: aws.Int32(ec2Page)}
	if token != "" {
		in.NextToken = &token
	}
	out, err := c.EC2.DescribeSecurityGroups(ctx, in)
	if err != nil {
		return nil, "", awsapi.Wrap(err, "describe security groups")
	}
	for _, group := range out.SecurityGroups {
		r := resource(Group, group.GroupId, group.GroupName, nil, group.Tags)
		r.Description = aws.ToString(group.Description)
		for _, rule := range slices.Concat(group.IpPermissions, group.IpPermissionsEgress) {
			for _, pair := range rule.UserIdGroupPairs {
				if peer := aws.ToString(pair.GroupId); peer != r.ID {
					r.peers = append(r.peers, peer)
				}
			}
		}
		if _, asked := slices.BinarySearch(sortedIDs, r.ID); asked {
			r.Recipe = recipe(group)
		}
		page = append(page, r)
	}
	return page, aws.ToString(out.NextToken), nil
}

func (c Client) pageOfTemplates(ctx context.Context, token string) (page []Resource, next string, _ error) {
	in := &ec2.DescribeLaunchTemplatesInput{MaxResults: aws.Int32(templatePage), IncludeManagedResources: aws.Bool(true)}
	if token != "" {
		in.NextToken = &token
	}
	out, err := c.EC2.DescribeLaunchTemplates(ctx, in)
	if err != nil {
		return nil, "", awsapi.Wrap(err, "describe launch templates")
	}
	for _, t := range out.LaunchTemplates {
		page = append(page, resource(Template, t.LaunchTemplateId, t.LaunchTemplateName, t.CreateTime, t.Tags))
	}
	return page, aws.ToString(out.NextToken), nil
}
