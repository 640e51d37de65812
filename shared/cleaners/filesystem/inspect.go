package filesystem

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/efs/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

// maxDatapoints leaves a margin under CloudWatch's limit of 1,440.
const maxDatapoints = 1400

// contents is what hangs on a file system, and who uses it.
type contents struct {
	accessPoints []*resource
	mountTargets []*resource
	// tenants are the access points that have other owners than the file system.
	tenants    []*ownership
	replicated bool
	// lastClient is the end of the latest period with an NFS client, or zero.
	lastClient time.Time
}

// inspect reads everything that the file system's guards need.
func (c *Cleaner) inspect(ctx context.Context, memory cleanup.Facts, t *target, departures []departure) (err error) {
	id := t.ref.ID
	if t.accessPoints, err = c.accessPoints(ctx, efs.DescribeAccessPointsInput{FileSystemId: &id}); err != nil {
		return err
	}
	for _, ap := range t.accessPoints {
		if ap.claimed() && !slices.Equal(ap.owners, t.owners) {
			t.tenants = append(t.tenants, &ownership{resource: ap, born: t.born})
		}
	}
	c.readOwnerships(ctx, memory, t.tenants, departures)
	for _, tenant := range t.tenants {
		if tenant.err != nil {
			return tenant.err
		}
	}
	if t.mountTargets, err = c.mountTargets(ctx, id); err != nil {
		return err
	}
	if t.replicated, err = c.replicated(ctx, id); err != nil {
		return err
	}
	t.lastClient, err = c.lastClient(ctx, id, max(t.grace(c.Settings), shortestQuiet))
	return err
}

func (c *Cleaner) mountTargets(ctx context.Context, id string) ([]*resource, error) {
	var found []*resource
	for in := (efs.DescribeMountTargetsInput{FileSystemId: &id}); ; {
		out, err := paced(ctx, c, c.EFS.DescribeMountTargets, &in)
		if notFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, awsapi.Wrap(err, "describe the mount targets of %s", id)
		}
		for i := range out.MountTargets {
			if mt := &out.MountTargets[i]; aws.ToString(mt.FileSystemId) == id {
				r := c.newResource(MountTarget, mt.MountTargetId, nil, mt.LifeCycleState)
				if r.settings, err = c.mountSettings(ctx, mt); err != nil {
					return nil, err
				}
				found = append(found, r)
			}
		}
		if in.Marker = out.NextMarker; aws.ToString(in.Marker) == "" {
			return found, nil
		}
	}
}

// mountSettings adds the security groups, without which a mount target cannot be made again.
func (c *Cleaner) mountSettings(ctx context.Context, mt *types.MountTargetDescription) (string, error) {
	settings := struct {
		*types.MountTargetDescription
		SecurityGroups []string
	}{MountTargetDescription: mt}
	if mt.LifeCycleState == types.LifeCycleStateAvailable {
		out, err := paced(ctx, c, c.EFS.DescribeMountTargetSecurityGroups, &efs.DescribeMountTargetSecurityGroupsInput{
			MountTargetId: mt.MountTargetId,
		})
		if err == nil {
			settings.SecurityGroups = out.SecurityGroups
		} else if !notFound(err) && !awsapi.Is(err, "IncorrectMountTargetState") {
			return "", awsapi.Wrap(err, "describe the security groups of %s", aws.ToString(mt.MountTargetId))
		}
	}
	return describe(settings), nil
}

// replicated is true for a source and for a destination.
func (c *Cleaner) replicated(ctx context.Context, id string) (bool, error) {
	out, err := paced(ctx, c, c.EFS.DescribeReplicationConfigurations,
		&efs.DescribeReplicationConfigurationsInput{FileSystemId: &id})
	if awsapi.Is(err, "ReplicationNotFound") || notFound(err) {
		return false, nil
	}
	if err != nil {
		return false, awsapi.Wrap(err, "describe the replication of %s", id)
	}
	return len(out.Replications) > 0, nil
}

func (c *Cleaner) lastClient(ctx context.Context, id string, window time.Duration) (time.Time, error) {
	// CloudWatch returns nothing for a period finer than it keeps at that age.
	grain := time.Minute
	if window > 14*24*time.Hour {
		grain = time.Hour
	}
	period := (window/maxDatapoints/grain + 1) * grain
	now := c.Now()
	out, err := c.CloudWatch.GetMetricStatistics(ctx, &cloudwatch.GetMetricStatisticsInput{
		Namespace: aws.String("AWS/EFS"), MetricName: aws.String("ClientConnections"),
		Dimensions: []cwtypes.Dimension{{Name: aws.String("FileSystemId"), Value: &id}},
		StartTime:  aws.Time(now.Add(-window - period)), EndTime: aws.Time(now.Add(time.Minute)),
		//nolint:gosec // days at most
		Period: aws.Int32(int32(period / time.Second)), Statistics: []cwtypes.Statistic{cwtypes.StatisticSum},
	})
	if err != nil {
		return time.Time{}, awsapi.Wrap(err, "read the client connections of %s", id)
	}
	var last time.Time
	for _, point := range out.Datapoints {
		if end := aws.ToTime(point.Timestamp).Add(period); aws.ToFloat64(point.Sum) > 0 && end.After(last) {
			last = end
		}
	}
	return last, nil
}
