package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func TestAutoScalingListsTheNamedGroupsThroughTheSDK(t *testing.T) {
	c, cfg := start(t)
	for _, name := range []string{"db", "web"} {
		c.AutoScaling.PutGroup(types.AutoScalingGroup{AutoScalingGroupName: &name})
	}
	out, err := autoscaling.NewFromConfig(cfg).DescribeAutoScalingGroups(t.Context(),
		&autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{"web"}})
	if err != nil || len(out.AutoScalingGroups) != 1 || *out.AutoScalingGroups[0].AutoScalingGroupName != "web" {
		t.Errorf("got %+v, %v", out, err)
	}
}
