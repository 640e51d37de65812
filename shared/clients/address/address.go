// Package address asks EC2 what holds an IP address, and in which VPCs one could lie.
package address

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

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
		eachInterface(ctx, api, "addresses.private-ip-address", private, h.addInterface),
		eachInterface(ctx, api, "ipv6-addresses.ipv6-address", v6, h.addInterface),
		eachInterface(ctx, api, "association.public-ip", public, h.addInterface),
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
	return eachInterface(ctx, api, "vpc-id", slices.Sorted(maps.Keys(free)), func(eni types.NetworkInterface) {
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

func eachInterface(
	ctx context.Context, api API, filter string, values []string, see func(types.NetworkInterface),
) error {
	for chunk := range instance.FilterChunks(values) {
		pages := ec2.NewDescribeNetworkInterfacesPaginator(api, &ec2.DescribeNetworkInterfacesInput{
			Filters:    []types.Filter{instance.Filter(filter, chunk...)},
			MaxResults: aws.Int32(pageSize), IncludeManagedResources: aws.Bool(true),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return awsapi.Wrap(err, "describe network interfaces by %s", filter)
			}
			for _, eni := range page.NetworkInterfaces {
				see(eni)
			}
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

// VPC is a VPC's owner and ranges.
type VPC struct {
	Owner  string
	Ranges []netip.Prefix
}

// Includes reports whether an interface in the VPC could have the address.
func (v VPC) Includes(ip netip.Addr) bool {
	return slices.ContainsFunc(v.Ranges, func(r netip.Prefix) bool { return r.Contains(ip) })
}

// VPCs describes, by ID, those of the VPCs that the account owns or has been given a share of.
func VPCs(ctx context.Context, api API, ids []string) (map[string]VPC, error) {
	found := map[string]VPC{}
	for chunk := range instance.FilterChunks(ids) {
		pages := ec2.NewDescribeVpcsPaginator(api, &ec2.DescribeVpcsInput{
			Filters: []types.Filter{instance.Filter("vpc-id", chunk...)}, MaxResults: aws.Int32(pageSize),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, awsapi.Wrap(err, "describe VPCs")
			}
			for _, vpc := range page.Vpcs {
				found[aws.ToString(vpc.VpcId)] = VPC{Owner: aws.ToString(vpc.OwnerId), Ranges: rangesOf(vpc)}
			}
		}
	}
	return found, nil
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
