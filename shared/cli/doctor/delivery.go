package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/engine/event"
)

// answerTime is far longer than a function's checks take, even when every call times out.
const answerTime = 150 * time.Second

func (d Doctor) checkRule(ctx context.Context, check, name, queueARN string) cleanup.Health {
	if name == "" {
		return unhealthy(check, "the stack has no such rule", "Deploy the template that came with this version of sexton.")
	}
	disabled, targets, err := readRule(ctx, d.Rules, name)
	rule := name
	if bus, short, onBus := strings.Cut(name, "|"); onBus {
		rule = short + " --event-bus-name " + bus
	}
	switch {
	case err != nil:
		return unread(check, err, undoDrift)
	case disabled:
		return unhealthy(check, name+" is disabled, so the function gets nothing from it",
			"aws events enable-rule --name "+rule)
	case !slices.Contains(targets, queueARN):
		return unhealthy(check, name+" does not send to the work queue",
			"aws events put-targets --rule "+rule+" --targets Id=work,Arn="+queueARN)
	}
	return healthy(check, name+" is enabled, and sends to the work queue")
}

// readRule takes a rule's name as CloudFormation gives it, which off the default bus is BUS|NAME.
func readRule(ctx context.Context, api *eventbridge.Client, name string) (disabled bool, targets []string, err error) {
	var bus *string
	if on, short, onBus := strings.Cut(name, "|"); onBus {
		bus, name = &on, short
	}
	rule, err := api.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name, EventBusName: bus})
	if err != nil {
		return false, nil, awsapi.Wrap(err, "describe the rule %s", name)
	}
	if rule.State == eventtypes.RuleStateDisabled {
		return true, nil, nil
	}
	for in := (eventbridge.ListTargetsByRuleInput{Rule: &name, EventBusName: bus}); ; {
		out, err := api.ListTargetsByRule(ctx, &in)
		if err != nil {
			return false, nil, awsapi.Wrap(err, "list the targets of %s", name)
		}
		for _, target := range out.Targets {
			targets = append(targets, aws.ToString(target.Arn))
		}
		if in.NextToken = out.NextToken; aws.ToString(in.NextToken) == "" {
			return false, targets, nil
		}
	}
}

func (d Doctor) checkMapping(ctx context.Context, function, queueARN string) cleanup.Health {
	const check = "mapping"
	mapping, err := d.findMapping(ctx, function, queueARN)
	if err != nil {
		return unread(check, err, undoDrift)
	}
	if mapping == nil {
		return unhealthy(check, "no event source mapping gives the work queue to the function", undoDrift)
	}
	update := "aws lambda update-event-source-mapping --uuid " + aws.ToString(mapping.UUID)
	if !slices.Contains(mapping.FunctionResponseTypes, lambdatypes.FunctionResponseTypeReportBatchItemFailures) {
		return unhealthy(check, "the mapping ignores the function's list of failed items, so they are lost",
			update+" --function-response-types ReportBatchItemFailures")
	}
	switch state := aws.ToString(mapping.State); state {
	case "Enabled":
		return healthy(check, "Lambda gives the work queue to the function")
	case "Creating", "Enabling", "Updating":
		return cleanup.Health{
			Name: check, State: cleanup.Unknown, Detail: "the mapping's state is " + state, Fix: "Run doctor again in a minute.",
		}
	default:
		return unhealthy(check, "the mapping's state is "+state+", so nothing reads the work queue", update+" --enabled")
	}
}

func (d Doctor) findMapping(
	ctx context.Context, function, queueARN string,
) (*lambdatypes.EventSourceMappingConfiguration, error) {
	pages := lambda.NewListEventSourceMappingsPaginator(d.Mappings,
		&lambda.ListEventSourceMappingsInput{FunctionName: &function, EventSourceArn: &queueARN})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "list the event source mappings of %s", function)
		}
		if len(page.EventSourceMappings) > 0 {
			return &page.EventSourceMappings[0], nil
		}
	}
	return nil, nil
}

// askFunction has the function check itself, with its own role and network.
func (d Doctor) askFunction(ctx context.Context, function string) []cleanup.Health {
	const check = "function"
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	out, err := d.Invoker.Invoke(ctx, &lambda.InvokeInput{FunctionName: &function, Payload: []byte(event.CheckRequest)})
	if err != nil {
		return []cleanup.Health{
			unread(check, awsapi.Wrap(err, "invoke %s", function), "See the function's state in the Lambda console."),
		}
	}
	var reply struct{ Checks []cleanup.Health }
	if out.FunctionError != nil || json.Unmarshal(out.Payload, &reply) != nil || len(reply.Checks) == 0 {
		return []cleanup.Health{unhealthy(check, fmt.Sprintf("%s did not run its checks: %.300s", function, out.Payload),
			"Read the function's log. A bad setting stops it at start, and so does a binary built for another Architecture "+
				"than the stack's.")}
	}
	return append([]cleanup.Health{healthy(check, function+" answers; the rest ran inside it")}, reply.Checks...)
}
