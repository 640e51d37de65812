//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

const (
	region          = samtemplate.Region
	stackName       = "sexton"
	secretName      = "sexton/chef"
	dummyCredential = "testing"
)

type parameters = map[string]string

// world is one test's AWS account, with the stack deployed in it. Its methods fail the test on any error.
type world struct {
	t        *testing.T
	account  string
	region   string
	endpoint string
	config   aws.Config
	ec2      *ec2.Client
	efs      *efs.Client
	sqs      *sqs.Client
	bus      *eventbridge.Client

	declared  *samtemplate.Stack // for the event source mappings, which moto does not get
	physical  map[string]string  // by logical ID
	functions map[string]*function
	subnets   []string

	outcomeQueue string
	published    []outcome
}

var (
	accounts atomic.Int64
	// moto imports its services as a stack needs them, which two threads cannot do at once.
	deploying sync.Mutex
)

// deploy makes a stack that enforces with no graces, unless the given parameters say otherwise.
func deploy(t *testing.T, given parameters) *world {
	t.Helper()
	values := parameters{
		"BuilderMode": "enforce", "BuilderGrace": "0s",
		"ChefMode": "enforce", "ChefSecret": secretName, "ChefRunInterval": "0s",
		"EfsMode": "enforce", "EfsGrace": "0s", "EfsFleetGrace": "0s",
	}
	maps.Copy(values, given)

	w := newAccount(t)
	w.declared = must(samtemplate.Load(values))(t)
	deploying.Lock()
	defer deploying.Unlock()
	w.createStack(suite.template, values)
	w.createSubnets()
	w.subscribeToOutcomes()
	return w
}

func newAccount(t *testing.T) *world {
	t.Helper()
	return newScope(t, nextAccount(), region)
}

func nextAccount() string { return fmt.Sprint(111100000000 + accounts.Add(1)) }

func newScope(t *testing.T, account, region string) *world {
	t.Helper()
	endpoint := startProxy(t, account)
	config := aws.Config{
		Region:       region,
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider(dummyCredential, dummyCredential, ""),
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
	}
	return &world{
		t: t, account: account, region: region, endpoint: endpoint, config: config,
		ec2: ec2.NewFromConfig(config), efs: efs.NewFromConfig(config),
		sqs: sqs.NewFromConfig(config), bus: eventbridge.NewFromConfig(config),
		physical: map[string]string{}, functions: map[string]*function{},
	}
}

func (w *world) createStack(template string, values parameters) {
	w.t.Helper()
	input := &cloudformation.CreateStackInput{
		StackName:    aws.String(stackName),
		TemplateBody: &template,
		Capabilities: []cfntypes.Capability{cfntypes.CapabilityCapabilityNamedIam},
	}
	for key, value := range values {
		input.Parameters = append(input.Parameters, cfntypes.Parameter{ParameterKey: &key, ParameterValue: &value})
	}
	client := cloudformation.NewFromConfig(w.config)
	must(client.CreateStack(w.t.Context(), input))(w.t)
	stack := must(client.DescribeStackResources(w.t.Context(), &cloudformation.DescribeStackResourcesInput{
		StackName: input.StackName,
	}))(w.t)
	for _, resource := range stack.StackResources {
		w.physical[aws.ToString(resource.LogicalResourceId)] = aws.ToString(resource.PhysicalResourceId)
	}
}

// env is the environment of a program that is to act in this account.
func (w *world) env() []string {
	return isolatedEnv("AWS_ENDPOINT_URL=" + w.endpoint)
}

// thing is anything in a scene that Sexton could delete.
type thing interface {
	fmt.Stringer
	exists() bool
}

func (w *world) wantGone(things ...thing) {
	w.t.Helper()
	for _, thing := range things {
		if thing.exists() {
			w.t.Errorf("%s is still there", thing)
		}
	}
}

func (w *world) wantIntact(things ...thing) {
	w.t.Helper()
	for _, thing := range things {
		if !thing.exists() {
			w.t.Errorf("%s was deleted", thing)
		}
	}
}
