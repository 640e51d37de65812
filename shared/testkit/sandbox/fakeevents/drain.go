package fakeevents

import "github.com/sexton/sexton/shared/testkit/sandbox/fakeautoscaling"

// LifecycleAction returns an EC2 Instance-terminate Lifecycle Action dated now.
func (m *Model) LifecycleAction(a fakeautoscaling.Action) Event {
	detail := map[string]string{
		"LifecycleActionToken": a.Token, "AutoScalingGroupName": a.Group, "LifecycleHookName": a.Hook,
		"EC2InstanceId": a.Instance, "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING",
		"Origin": "AutoScalingGroup", "Destination": "EC2",
	}
	if a.Warm {
		detail["Destination"] = "WarmPool"
	}
	group := m.ids.ARN("autoscaling", "autoScalingGroup:"+a.Token+":autoScalingGroupName/"+a.Group)
	return m.event("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", mustMarshal(detail), group)
}

// SpotWarning returns an EC2 Spot Instance Interruption Warning dated now. Its ARN has a zone and no account.
func (m *Model) SpotWarning(instanceID, action string) Event {
	detail := mustMarshal(map[string]string{"instance-id": instanceID, "instance-action": action})
	return m.event("aws.ec2", "EC2 Spot Instance Interruption Warning", detail,
		"arn:aws:ec2:"+m.ids.Region+"a:instance/"+instanceID)
}
