package sandbox

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakeevents"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const mappingsPath = "/2015-03-31/event-source-mappings"

// Wiring is EventBridge's rules and Lambda's event source mappings, as a client
// reads them. They deliver nothing.
type Wiring struct {
	scope gate.Scope

	mu       sync.Mutex
	rules    map[string]Rule
	mappings map[string]Mapping
}

// Rule is a rule. One that is not on the default bus is named BUS/NAME.
type Rule struct {
	Disabled bool
	// Targets holds ARNs.
	Targets []string
}

// Mapping gives a queue to a function.
type Mapping struct {
	QueueARN string
	// State is Lambda's word, such as Enabled.
	State               string
	ReportsItemFailures bool
}

func newWiring(scope gate.Scope) *Wiring {
	return &Wiring{scope: scope, rules: map[string]Rule{}, mappings: map[string]Mapping{}}
}

// handler serves EventBridge: the model's own calls, and those that read rules.
func (w *Wiring) handler(model *fakeevents.Model, g *gate.Gate) http.Handler {
	rule := func(bus, name *string) gate.Call {
		return gate.Call{Resource: w.scope.ARN("events", "rule/"+rulePath(bus, name))}
	}
	events := model.Operations()
	maps.Copy(events, map[string]wire.Operation{
		"DescribeRule": wire.Op(w.describeRule, func(in *eventbridge.DescribeRuleInput) gate.Call {
			return rule(in.EventBusName, in.Name)
		}),
		"ListTargetsByRule": wire.Op(w.listTargets, func(in *eventbridge.ListTargetsByRuleInput) gate.Call {
			return rule(in.EventBusName, in.Rule)
		}),
	})
	return wire.Service{Name: gate.EventBridge, Protocol: wire.JSON, Gate: g, Operations: events}
}

// ServeWiring adds mappings to a cloud that serves these stacks.
func (c *Cloud) ServeWiring(stacks *Stacks) *Wiring {
	w := c.Rules
	mappings := wire.Service{Name: "lambda", Protocol: wire.RESTJSON, Gate: c.Gate, Operations: map[string]wire.Operation{
		"ListEventSourceMappings": wire.Op(w.listMappings, nil).Route(http.MethodGet + " " + mappingsPath),
	}}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.services["lambda"] = http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, mappingsPath) {
			mappings.ServeHTTP(rw, r)
		} else {
			stacks.serveLambda(rw, r)
		}
	})
	return w
}

// PutRule creates a rule, or replaces it.
func (w *Wiring) PutRule(name string, rule Rule) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rules[name] = rule
}

// PutMapping creates a function's one mapping, or replaces it.
func (w *Wiring) PutMapping(function string, mapping Mapping) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mappings[function] = mapping
}

func rulePath(bus, name *string) string { return path.Join(aws.ToString(bus), aws.ToString(name)) }

func (w *Wiring) rule(bus, name *string) (Rule, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rule, found := w.rules[rulePath(bus, name)]
	if !found {
		return rule, wire.Errorf("ResourceNotFoundException",
			"Rule %s does not exist on EventBus %s.", aws.ToString(name), cmp.Or(aws.ToString(bus), "default"))
	}
	rule.Targets = slices.Clone(rule.Targets)
	return rule, nil
}

func (w *Wiring) describeRule(
	_ context.Context, in *eventbridge.DescribeRuleInput, _ ...func(*eventbridge.Options),
) (*eventbridge.DescribeRuleOutput, error) {
	if err := wire.Only(in, "Name", "EventBusName"); err != nil {
		return nil, err
	}
	rule, err := w.rule(in.EventBusName, in.Name)
	out := &eventbridge.DescribeRuleOutput{Name: in.Name, State: eventtypes.RuleStateEnabled}
	if rule.Disabled {
		out.State = eventtypes.RuleStateDisabled
	}
	return out, err
}

func (w *Wiring) listTargets(
	_ context.Context, in *eventbridge.ListTargetsByRuleInput, _ ...func(*eventbridge.Options),
) (*eventbridge.ListTargetsByRuleOutput, error) {
	if err := wire.Only(in, "Rule", "EventBusName"); err != nil {
		return nil, err
	}
	rule, err := w.rule(in.EventBusName, in.Rule)
	out := &eventbridge.ListTargetsByRuleOutput{}
	for _, arn := range rule.Targets {
		out.Targets = append(out.Targets, eventtypes.Target{Id: new("work"), Arn: &arn})
	}
	return out, err
}

func (w *Wiring) listMappings(
	_ context.Context, in *lambda.ListEventSourceMappingsInput, _ ...func(*lambda.Options),
) (*lambda.ListEventSourceMappingsOutput, error) {
	if err := wire.Only(in, "FunctionName", "EventSourceArn"); err != nil {
		return nil, err
	}
	if in.FunctionName == nil || in.EventSourceArn == nil {
		return nil, wire.Unsupportedf("a listing of mappings that does not name both the function and the source")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	out := &lambda.ListEventSourceMappingsOutput{}
	if m := w.mappings[*in.FunctionName]; m.QueueARN == *in.EventSourceArn {
		found := lambdatypes.EventSourceMappingConfiguration{
			UUID: new(ids.UUID(1)), EventSourceArn: &m.QueueARN, State: &m.State,
		}
		if m.ReportsItemFailures {
			found.FunctionResponseTypes = []lambdatypes.FunctionResponseType{
				lambdatypes.FunctionResponseTypeReportBatchItemFailures,
			}
		}
		out.EventSourceMappings = append(out.EventSourceMappings, found)
	}
	return out, nil
}
