package attachment

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Interface is where a network interface lies, and what it holds.
type Interface struct {
	VPC       string   `json:"vpc"`
	Subnet    string   `json:"subnet"`
	Addresses []string `json:"addresses"`
	Groups    []string `json:"groups"`
	// PublicIP is one that is mapped to any of its addresses. Only an Elastic IP stays with a detached interface.
	PublicIP string `json:"publicIp,omitempty"`
}

func (i Interface) String() string {
	if len(i.Addresses) == 0 {
		return "no address in " + i.Subnet
	}
	return fmt.Sprintf("%s in %s", strings.Join(i.Addresses[:min(len(i.Addresses), 3)], ", "), i.Subnet)
}

func (c Client) pageOfInterfaces(
	ctx context.Context, token string, filters []types.Filter,
) (interfaces []Attachment, next string, _ error) {
	page, err := c.EC2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{
		Filters: filters, MaxResults: aws.Int32(interfacePage), IncludeManagedResources: aws.Bool(true),
		NextToken: nextToken(token),
	})
	if err != nil {
		return nil, "", pageError(err, token, "network interfaces")
	}
	return lists.Map(page.NetworkInterfaces, c.fromInterface), aws.ToString(page.NextToken), nil
}

func (c Client) fromInterface(in types.NetworkInterface) Attachment {
	out := Attachment{
		Ref:  cleanup.Ref{Kind: InterfaceKind, ID: aws.ToString(in.NetworkInterfaceId)},
		Tags: instance.Tags(in.TagSet), State: string(in.Status),
		Attached: in.Status != types.NetworkInterfaceStatusAvailable,
	}
	out.Manager = c.interfaceManager(in, out.Tags)
	if to := in.Attachment; to != nil && to.Status != types.AttachmentStatusDetached {
		out.Attached = true
		if id := aws.ToString(to.InstanceId); id != "" {
			out.Instances = []string{id}
		}
	}
	out.Interface = Interface{
		VPC: aws.ToString(in.VpcId), Subnet: aws.ToString(in.SubnetId), PublicIP: publicIP(in.Association),
		Groups: lists.Map(in.Groups, func(g types.GroupIdentifier) string { return aws.ToString(g.GroupId) }),
	}
	for _, private := range in.PrivateIpAddresses {
		out.Interface.Addresses = append(out.Interface.Addresses, aws.ToString(private.PrivateIpAddress))
		out.Interface.PublicIP = cmp.Or(out.Interface.PublicIP, publicIP(private.Association))
	}
	for _, v6 := range in.Ipv6Addresses {
		out.Interface.Addresses = append(out.Interface.Addresses, aws.ToString(v6.Ipv6Address))
	}
	return out
}

func publicIP(mapped *types.NetworkInterfaceAssociation) string {
	if mapped == nil {
		return ""
	}
	return cmp.Or(aws.ToString(mapped.PublicIp), aws.ToString(mapped.CarrierIp), aws.ToString(mapped.CustomerOwnedIp))
}

// RoutedTo returns, by interface, a route table of those VPCs that has a route to it. No filter finds a route so.
func (c Client) RoutedTo(ctx context.Context, vpcIDs []string) (map[string]string, error) {
	tables := map[string]string{}
	for chunk := range instance.FilterChunks(vpcIDs) {
		pages := ec2.NewDescribeRouteTablesPaginator(c.EC2, &ec2.DescribeRouteTablesInput{
			Filters: []types.Filter{instance.Filter("vpc-id", chunk...)}, MaxResults: aws.Int32(routeTablePage),
		})
		err := awsapi.EachPage(ctx, pages, "route tables", func(page *ec2.DescribeRouteTablesOutput) {
			for _, table := range page.RouteTables {
				for _, route := range table.Routes {
					tables[aws.ToString(route.NetworkInterfaceId)] = aws.ToString(table.RouteTableId)
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// Address is an Elastic IP.
type Address struct {
	cleanup.Ref
	IP   netip.Addr
	Tags cleanup.Tags
	// Associated is set even where EC2 names no Interface.
	Associated bool
	Interface  string
	// Billed is false for an address from a range that the account brought to AWS itself.
	Billed bool
}

// Addresses lists the account's Elastic IPs.
func (c Client) Addresses(ctx context.Context) ([]Address, error) {
	out, err := c.EC2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe Elastic IPs")
	}
	return lists.Map(out.Addresses, func(in types.Address) Address {
		text := cmp.Or(aws.ToString(in.PublicIp), aws.ToString(in.CarrierIp), aws.ToString(in.CustomerOwnedIp))
		ip, _ := netip.ParseAddr(text) // EC2's own spelling
		eni := aws.ToString(in.NetworkInterfaceId)
		return Address{
			Ref: cleanup.Ref{Kind: AddressKind, ID: cmp.Or(aws.ToString(in.AllocationId), text)},
			IP:  ip, Tags: instance.Tags(in.Tags), Interface: eni,
			Associated: cmp.Or(eni, aws.ToString(in.AssociationId), aws.ToString(in.InstanceId)) != "",
			Billed:     cmp.Or(aws.ToString(in.PublicIpv4Pool), "amazon") == "amazon",
		}
	}), nil
}
