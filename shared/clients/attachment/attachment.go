// Package attachment reads and changes what an instance can leave behind in EC2: volumes and their
// snapshots, network interfaces and Elastic IPs.
package attachment

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// The kinds of resource.
const (
	VolumeKind    cleanup.Kind = "volume"
	InterfaceKind cleanup.Kind = "network-interface"
	SnapshotKind  cleanup.Kind = "snapshot"
	AddressKind   cleanup.Kind = "address"
)

// Kinds describes those that can be deleted.
var Kinds = []cleanup.ResourceType{
	cleanup.AWSType(VolumeKind, "volume", "vol", cleanup.EC2Digits),
	cleanup.AWSType(InterfaceKind, "network interface", "eni", cleanup.EC2Digits),
	cleanup.AWSType(SnapshotKind, "snapshot", "snap", cleanup.EC2Digits),
}

// The most that each listing allows.
const volumePage, interfacePage, snapshotPage, routeTablePage = 500, 1000, 1000, 100

// EC2 is the part of EC2 that the client uses.
type EC2 interface {
	ec2.DescribeNetworkInterfacesAPIClient
	ec2.DescribeRouteTablesAPIClient
	ec2.DescribeSnapshotsAPIClient
	ec2.DescribeVolumesAPIClient
	DescribeAddresses(context.Context, *ec2.DescribeAddressesInput,
		...func(*ec2.Options)) (*ec2.DescribeAddressesOutput, error)
	CreateSnapshot(context.Context, *ec2.CreateSnapshotInput, ...func(*ec2.Options)) (*ec2.CreateSnapshotOutput, error)
	CreateVolume(context.Context, *ec2.CreateVolumeInput, ...func(*ec2.Options)) (*ec2.CreateVolumeOutput, error)
	DeleteNetworkInterface(context.Context, *ec2.DeleteNetworkInterfaceInput,
		...func(*ec2.Options)) (*ec2.DeleteNetworkInterfaceOutput, error)
	DeleteSnapshot(context.Context, *ec2.DeleteSnapshotInput, ...func(*ec2.Options)) (*ec2.DeleteSnapshotOutput, error)
	DeleteVolume(context.Context, *ec2.DeleteVolumeInput, ...func(*ec2.Options)) (*ec2.DeleteVolumeOutput, error)
}

// Client works in one account in one region.
type Client struct {
	Account    string
	EC2        EC2
	CloudWatch cloudwatch.GetMetricDataAPIClient
}

// Attachment is a volume or a network interface.
type Attachment struct {
	cleanup.Ref
	Tags cleanup.Tags
	// State is EC2's own word.
	State string
	// Attached is also set while it is being attached or detached, and where EC2 names no instance.
	Attached  bool
	Instances []string
	// Created is zero for an interface, which EC2 does not date.
	Created time.Time
	// Manager names the service or account that manages it, or is empty.
	Manager string

	// The one of these that is not of its kind is zero.
	Volume    Volume
	Interface Interface
}

// Available reports whether it is attached to nothing, and in a state in which it could be.
func (a Attachment) Available() bool { return !a.Attached && a.State == "available" }

// Each visits the volumes or the interfaces that match all of the filters, a page at a time.
func (c Client) Each(ctx context.Context, kind cleanup.Kind, see func([]Attachment), filters ...types.Filter) error {
	return eachPage(func(token string) ([]Attachment, string, error) { return c.Page(ctx, kind, token, filters...) }, see)
}

// Page is one of the pages that Each visits. The first has no token, and the last no next.
func (c Client) Page(
	ctx context.Context, kind cleanup.Kind, token string, filters ...types.Filter,
) (found []Attachment, next string, err error) {
	if kind == VolumeKind {
		return c.pageOfVolumes(ctx, token, filters)
	}
	return c.pageOfInterfaces(ctx, token, filters)
}

// ByID describes volumes or interfaces, and leaves out those that are gone. It uses
// a filter, so that one which is gone does not fail the call.
func (c Client) ByID(ctx context.Context, kind cleanup.Kind, ids []string) (map[string]Attachment, error) {
	found := map[string]Attachment{}
	note := func(page []Attachment) {
		for _, a := range page {
			found[a.ID] = a
		}
	}
	for chunk := range instance.FilterChunks(ids) {
		if err := c.Each(ctx, kind, note, instance.Filter(string(kind)+"-id", chunk...)); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Delete deletes a volume, an interface or a snapshot. One that is gone is success.
func (c Client) Delete(ctx context.Context, r cleanup.Ref) (err error) {
	switch r.Kind {
	case VolumeKind:
		_, err = c.EC2.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: &r.ID})
	case InterfaceKind:
		_, err = c.EC2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &r.ID})
	case SnapshotKind:
		_, err = c.EC2.DeleteSnapshot(ctx, &ec2.DeleteSnapshotInput{SnapshotId: &r.ID})
	default:
		return fmt.Errorf("cannot delete a %s", r.Kind)
	}
	switch {
	case awsapi.Is(err, "InvalidVolume.NotFound", "InvalidNetworkInterfaceID.NotFound", "InvalidSnapshot.NotFound"):
		return nil
	case awsapi.Is(err, "VolumeInUse", "InvalidNetworkInterface.InUse", "InvalidSnapshot.InUse"):
		return cleanup.ErrOutdated
	case awsapi.Is(err, "SnapshotLocked"):
		return ErrLocked
	}
	return awsapi.Wrap(err, "delete %s %s", r.Kind, r.ID)
}
