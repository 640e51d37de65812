// Package address asks EC2 what holds an IP address, and in which VPCs one could lie.
package address

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

const pageSize = 1000

// API is the part of EC2 that this package uses.
type API interface {
	ec2.DescribeNetworkInterfacesAPIClient
	ec2.DescribeVpcsAPIClient
	DescribeAddresses(
		context.Context, *ec2.DescribeAddressesInput, ...func(*ec2.Options),
	) (*ec2.DescribeAddressesOutput, error)
}

// Holders describes the interface or Elastic IP that holds each of the addresses. Free ones are left out.
func Holders(ctx context.Context, api API, addresses []instance.Address) (map[instance.Address]string, error) {
	var private, public, v6 []string
	for _, a := range addresses {
		switch {
		case a.IP.Is6():
			v6 = append(v6, a.IP.String())
		case a.VPC == "":
			public = append(public, a.IP.String())
		default:
			private = append(private, a.IP.String())
		}
	}
	h := holders{}
	if err := cmp.Or(
		EachInterface(ctx, api, "addresses.private-ip-address", private, h.addInterface),
		EachInterface(ctx, api, "ipv6-addresses.ipv6-address", v6, h.addInterface),
		EachInterface(ctx, api, "association.public-ip", public, h.addInterface),
		h.askPrefixes(ctx, api, addresses),
	); err != nil {
		return nil, err
	}
	for chunk := range instance.FilterChunks(public) {
		out, err := api.DescribeAddresses(ctx,
			&ec2.DescribeAddressesInput{Filters: []types.Filter{instance.Filter("public-ip", chunk...)}})
		if err != nil {
			return nil, awsapi.Wrap(err, "describe Elastic IPs")
		}
		for _, elastic := range out.Addresses {
			h.add(elastic.PublicIp, "", "the Elastic IP "+aws.ToString(elastic.AllocationId))
		}
	}
	return h, nil
}

type holders map[instance.Address]string

func (h holders) add(ip *string, vpc, holder string) {
	if parsed, err := netip.ParseAddr(aws.ToString(ip)); err == nil {
		h[instance.Address{IP: parsed, VPC: vpc}] = holder
	}
}

// askPrefixes finds the private IPv4 addresses that lie in a prefix delegated to an interface, as
// a Kubernetes pod's may. No filter finds those, so it lists the VPCs of the ones that seem free.
func (h holders) askPrefixes(ctx context.Context, api API, addresses []instance.Address) error {
	free := map[string][]instance.Address{}
	for _, a := range addresses {
		if a.VPC != "" && a.IP.Is4() && h[a] == "" {
			free[a.VPC] = append(free[a.VPC], a)
		}
	}
	return EachInterface(ctx, api, "vpc-id", slices.Sorted(maps.Keys(free)), func(eni types.NetworkInterface) {
		for _, delegated := range eni.Ipv4Prefixes {
			prefix, _ := netip.ParsePrefix(aws.ToString(delegated.Ipv4Prefix)) // the zero prefix contains nothing
			for _, a := range free[aws.ToString(eni.VpcId)] {
				if prefix.Contains(a.IP) {
					h[a] = "the prefix " + prefix.String() + " of the interface " + aws.ToString(eni.NetworkInterfaceId)
				}
			}
		}
	})
}

// EachInterface visits the interfaces, managed ones included, that match one of a filter's values.
func EachInterface(
	ctx context.Context, api ec2.DescribeNetworkInterfacesAPIClient,
	filter string, values []string, see func(types.NetworkInterface),
) error {
	for chunk := range instance.FilterChunks(values) {
		pages := ec2.NewDescribeNetworkInterfacesPaginator(api, &ec2.DescribeNetworkInterfacesInput{
			Filters:    []types.Filter{instance.Filter(filter, chunk...)},
			MaxResults: aws.Int32(pageSize), IncludeManagedResources: aws.Bool(true),
		})
		err := awsapi.EachPage(ctx, pages, "network interfaces by "+filter, func(page *ec2.DescribeNetworkInterfacesOutput) {
			for _, eni := range page.NetworkInterfaces {
				see(eni)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (h holders) addInterface(eni types.NetworkInterface) {
	holder, vpc := "the interface "+aws.ToString(eni.NetworkInterfaceId), aws.ToString(eni.VpcId)
	if eni.Attachment != nil && eni.Attachment.InstanceId != nil {
		holder += " of " + *eni.Attachment.InstanceId
	}
	if eni.Association != nil {
		h.add(eni.Association.PublicIp, "", holder)
	}
	h.add(eni.PrivateIpAddress, vpc, holder)
	for _, private := range eni.PrivateIpAddresses {
		h.add(private.PrivateIpAddress, vpc, holder)
	}
	for _, v6 := range eni.Ipv6Addresses {
		// It may be asked about as a global address, or as a unique-local one.
		h.add(v6.Ipv6Address, "", holder)
		h.add(v6.Ipv6Address, vpc, holder)
	}
}

// VPC is a VPC. It has no Owner until Finder.Locate has found a scope that can see it.
type VPC struct {
	ID, Region, Owner string
	ranges            []netip.Prefix
}

// includes reports whether an interface in the VPC could have the address.
func (v VPC) includes(ip netip.Addr) bool {
	return slices.ContainsFunc(v.ranges, func(r netip.Prefix) bool { return r.Contains(ip) })
}

// describeVPCs fills in those of the VPCs that have one of the IDs, and that the account owns or has a share of.
func describeVPCs(ctx context.Context, api API, ids []string, vpcs []VPC) error {
	pages := ec2.NewDescribeVpcsPaginator(api, &ec2.DescribeVpcsInput{
		Filters: []types.Filter{instance.Filter("vpc-id", ids...)}, MaxResults: aws.Int32(pageSize),
	})
	return awsapi.EachPage(ctx, pages, "VPCs", func(page *ec2.DescribeVpcsOutput) {
		for _, seen := range page.Vpcs {
			if i := slices.IndexFunc(vpcs, func(vpc VPC) bool { return vpc.ID == aws.ToString(seen.VpcId) }); i >= 0 {
				vpcs[i].Owner, vpcs[i].ranges = aws.ToString(seen.OwnerId), rangesOf(seen)
			}
		}
	})
}

func rangesOf(vpc types.Vpc) []netip.Prefix {
	blocks := []*string{vpc.CidrBlock}
	for _, v4 := range vpc.CidrBlockAssociationSet {
		blocks = append(blocks, v4.CidrBlock)
	}
	for _, v6 := range vpc.Ipv6CidrBlockAssociationSet {
		blocks = append(blocks, v6.Ipv6CidrBlock)
	}
	var ranges []netip.Prefix
	for _, block := range blocks {
		if prefix, err := netip.ParsePrefix(aws.ToString(block)); err == nil {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}

// Check makes each of this package's reads, about things that do not exist.
func Check(ctx context.Context, api API) cleanup.Health {
	_, holdersErr := Holders(ctx, api, []instance.Address{{IP: netip.IPv4Unspecified()}})
	vpcsErr := describeVPCs(ctx, api, []string{"vpc-00000000"}, nil)
	return cleanup.Reach("addresses", "EC2", "see who has an address", cmp.Or(holdersErr, vpcsErr))
}

// ec2Name matches the names that EC2 gives: by a private or public address, or by ID.
var ec2Name = regexp.MustCompile(`^(?:(?:ip|ec2)-(\d+-\d+-\d+-\d+)|(i-[0-9a-f]{17}))\.` +
	`(?:ec2\.internal|compute-1\.amazonaws\.com|[a-z0-9-]+\.compute\.(?:internal|amazonaws\.com(?:\.cn)?))$`)

// InName returns the address or the instance ID that one of EC2's DNS names spells. Any other name has neither.
func InName(name string) (ip netip.Addr, instanceID string) {
	parts := ec2Name.FindStringSubmatch(name)
	if parts == nil {
		return ip, ""
	}
	ip, _ = netip.ParseAddr(strings.ReplaceAll(parts[1], "-", ".")) // zero for a name by ID
	return ip, parts[2]
}
