package fakeec2

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// SetFullSize fills replies with what the cleaners ignore, so that an image is
// about 2.3 KB of XML and an instance about 5 KB, as real ones are.
func (m *Model) SetFullSize() {
	defer m.lock()()
	m.fullSize = true
}

// UsualTags returns n tags of the length that people give them.
func UsualTags(n int) map[string]string {
	tags := make(map[string]string, n)
	for i := range n {
		tags[fmt.Sprintf("example.com/cost-allocation-%02d", i)] = fmt.Sprintf("platform-engineering-production-%04d", i)
	}
	return tags
}

func fillImage(out *types.Image) {
	out.Architecture, out.ImageType = types.ArchitectureValuesX8664, types.ImageTypeValuesMachine
	out.Hypervisor, out.VirtualizationType = types.HypervisorTypeXen, types.VirtualizationTypeHvm
	out.RootDeviceType, out.RootDeviceName = types.DeviceTypeEbs, new("/dev/xvda")
	out.BootMode, out.ImdsSupport = types.BootModeValuesUefiPreferred, types.ImdsSupportValuesV20
	out.ImageLocation, out.Description = new(ids.Account+"/"+*out.Name), new("Built nightly from the base image")
	out.PlatformDetails, out.UsageOperation = new("Linux/UNIX"), new("RunInstances")
	out.Public, out.EnaSupport, out.SriovNetSupport = new(false), new(true), new("simple")
	out.DeregistrationProtection, out.LastLaunchedTime = new("disabled"), out.CreationDate
	for _, device := range []string{"/dev/xvda", "/dev/sdb", "/dev/sdc"} {
		out.BlockDeviceMappings = append(out.BlockDeviceMappings, types.BlockDeviceMapping{
			DeviceName: &device, Ebs: &types.EbsBlockDevice{
				SnapshotId: new("snap-0123456789abcdef0"), VolumeSize: aws.Int32(30), VolumeType: types.VolumeTypeGp3,
				Iops: aws.Int32(3000), Throughput: aws.Int32(125), DeleteOnTermination: new(true), Encrypted: new(true),
			},
		})
	}
	out.Tags = append(out.Tags, sdkTags(UsualTags(4))...)
}

func fillInstance(out *types.Instance) {
	out.Architecture, out.Hypervisor = types.ArchitectureValuesX8664, types.HypervisorTypeXen
	out.VirtualizationType, out.CurrentInstanceBootMode = types.VirtualizationTypeHvm, types.InstanceBootModeValuesUefi
	out.RootDeviceType, out.RootDeviceName = types.DeviceTypeEbs, new("/dev/xvda")
	out.PlatformDetails, out.UsageOperation = new("Linux/UNIX"), new("RunInstances")
	out.UsageOperationUpdateTime, out.ClientToken = out.LaunchTime, new(ids.UUID(1))
	out.SubnetId = new("subnet-0a1b2c3d4e5f60718")
	out.EbsOptimized, out.EnaSupport, out.SourceDestCheck = new(true), new(true), new(true)
	out.Monitoring = &types.Monitoring{State: types.MonitoringStateDisabled}
	out.CpuOptions = &types.CpuOptions{CoreCount: aws.Int32(1), ThreadsPerCore: aws.Int32(2)}
	out.IamInstanceProfile = &types.IamInstanceProfile{Arn: new("arn:aws:iam::" + ids.Account + ":instance-profile/web")}
	out.MetadataOptions = &types.InstanceMetadataOptionsResponse{
		State: types.InstanceMetadataOptionsStateApplied, HttpTokens: types.HttpTokensStateRequired,
		HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpPutResponseHopLimit: aws.Int32(2),
	}
	for _, device := range []string{"/dev/xvda", "/dev/sdb", "/dev/sdc"} {
		out.BlockDeviceMappings = append(out.BlockDeviceMappings, types.InstanceBlockDeviceMapping{
			DeviceName: &device, Ebs: &types.EbsInstanceBlockDevice{
				VolumeId: new("vol-0123456789abcdef0"), Status: types.AttachmentStatusAttached,
				AttachTime: out.LaunchTime, DeleteOnTermination: new(true),
			},
		})
	}
	for i := range out.NetworkInterfaces {
		eni := &out.NetworkInterfaces[i]
		eni.VpcId, eni.SubnetId, eni.OwnerId = out.VpcId, out.SubnetId, new(ids.Account)
		eni.MacAddress, eni.Status = new("0e:1a:2b:3c:4d:5e"), types.NetworkInterfaceStatusInUse
		eni.PrivateDnsName, eni.PrivateIpAddress = out.PrivateDnsName, out.PrivateIpAddress
	}
	out.Tags = append(out.Tags, sdkTags(UsualTags(18))...)
}
