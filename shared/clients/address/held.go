package address

import (
	"context"
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// Held is an address, a delegated prefix or a DNS name that something in an account has.
type Held struct {
	// Range has one address, unless it is a prefix. It is zero for a name.
	Range netip.Prefix
	Name  string
	// VPC is empty for a public IPv4 address, and for a name.
	VPC string
}

// EachHeld visits all that a scope holds. It costs less than Holders where there are many addresses to ask about.
func EachHeld(ctx context.Context, api API, visit func(Held)) error {
	one := func(text *string, vpcID string) {
		if ip := parseIP(text); ip.IsValid() {
			visit(Held{Range: netip.PrefixFrom(ip, ip.BitLen()), VPC: vpcID})
		}
	}
	pages := ec2.NewDescribeNetworkInterfacesPaginator(api,
		&ec2.DescribeNetworkInterfacesInput{MaxResults: aws.Int32(pageSize), IncludeManagedResources: aws.Bool(true)})
	err := awsapi.EachPage(ctx, pages, "network interfaces", func(page *ec2.DescribeNetworkInterfacesOutput) {
		for _, eni := range page.NetworkInterfaces {
			own, mapped := addressesOf(eni)
			for _, ip := range own {
				one(ip, aws.ToString(eni.VpcId))
			}
			for _, ip := range mapped {
				one(ip, "")
			}
			for _, prefix := range prefixesOf(eni) {
				visit(Held{Range: prefix.Masked(), VPC: aws.ToString(eni.VpcId)})
			}
			if names := eni.PublicIpDnsNameOptions; names != nil {
				visit(Held{Name: aws.ToString(names.PublicIpv6DnsName)})
				visit(Held{Name: aws.ToString(names.PublicDualStackDnsName)})
			}
		}
	})
	if err != nil {
		return err
	}
	elastic, err := api.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{})
	if err != nil {
		return awsapi.Wrap(err, "describe Elastic IPs")
	}
	for _, address := range elastic.Addresses {
		one(address.PublicIp, "")
		one(address.CarrierIp, "")
	}
	return nil
}

// addressesOf returns an interface's own addresses, and the public ones that are mapped to them. Any may be nil.
func addressesOf(eni types.NetworkInterface) (own, mapped []*string) {
	own = []*string{eni.PrivateIpAddress}
	associations := []*types.NetworkInterfaceAssociation{eni.Association}
	for _, private := range eni.PrivateIpAddresses {
		own, associations = append(own, private.PrivateIpAddress), append(associations, private.Association)
	}
	for _, v6 := range eni.Ipv6Addresses {
		own = append(own, v6.Ipv6Address)
	}
	for _, association := range associations {
		if association != nil {
			mapped = append(mapped, association.PublicIp, association.CarrierIp)
		}
	}
	return own, mapped
}
