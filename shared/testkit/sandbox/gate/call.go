package gate

import "strings"

// The services, named as IAM names them.
const (
	AutoScaling    = "autoscaling"
	Batch          = "batch"
	Chef           = "chef"
	CloudWatch     = "cloudwatch"
	DynamoDB       = "dynamodb"
	EC2            = "ec2"
	ECS            = "ecs"
	EFS            = "elasticfilesystem"
	EKS            = "eks"
	ELB            = "elasticloadbalancing"
	EventBridge    = "events"
	ImageBuilder   = "imagebuilder"
	Organizations  = "organizations"
	Route53        = "route53"
	SecretsManager = "secretsmanager"
	SQS            = "sqs"
	SSM            = "ssm"
	STS            = "sts"
)

// Scope is an account and a region. It converts to and from cleanup.Scope.
type Scope struct{ Account, Region string }

// ARN returns the name of a resource in the scope.
func (s Scope) ARN(service, resource string) string {
	return "arn:aws:" + service + ":" + s.Region + ":" + s.Account + ":" + resource
}

// Call is one request to a service.
type Call struct {
	// Scope is the account of the call's credentials, and the region that it was signed for. Chef's calls have none.
	Scope   Scope
	Service string
	// Action is the API's name for the operation, such as SendMessageBatch.
	Action string
	// Resource is the ARN that IAM would judge, or "*". For Chef it is the path
	// after /organizations/, such as acme/nodes/web-1.
	Resource string
	// Tags are the resource's tags when the call arrived.
	Tags map[string]string
	// Context holds further condition keys that IAM would see, such as ec2:CreateAction.
	Context map[string]string
	// Caller is the access key ID, or the Chef client's name. It stays the same through an assumed role.
	Caller string
	// Role is the name of the role that the caller has assumed, if any.
	Role string
	// Also holds what else IAM would judge: the further resources of a batch, or a further action.
	Also []Call
	// Unbounded marks the start of a listing that has no filter and, in EC2, no page size.
	Unbounded bool
	// Fault is what the gate did to the call.
	Fault Fault
}

// Permission returns the IAM action that the call needs, such as sqs:SendMessage.
func (c Call) Permission() string {
	action := c.Action
	switch {
	case c.Service == SQS:
		action = strings.TrimSuffix(action, "Batch")
	case c.Service == DynamoDB && action == "TransactWriteItems":
		// IAM judges a transaction by its parts, and the sandbox takes only puts.
		action = "PutItem"
	}
	return c.Service + ":" + action
}

// Fault is a way for a call to go wrong.
type Fault string

// The faults. Only None and FailAfter let the call take effect.
const (
	None       Fault = ""
	FailBefore Fault = "fail-before"
	FailAfter  Fault = "fail-after"
	Throttle   Fault = "throttle"
	Deny       Fault = "deny"
	Hang       Fault = "hang"
	// RejectCredentials is what a service says to bad credentials, and in a region that is not enabled.
	RejectCredentials Fault = "reject-credentials" //nolint:gosec // the name of a fault
	// Blank and LoginPage are a proxy's 200 in place of an AWS service's answer.
	Blank     Fault = "blank"
	LoginPage Fault = "login-page"
)
