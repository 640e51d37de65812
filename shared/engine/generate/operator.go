package generate

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
)

// stackRights are what the CLI needs from a stack named sexton, whatever its cleaners.
var stackRights = []cleanup.Statement{
	{
		Sid: "FindTheStack", On: cleanup.ARN{Service: "cloudformation", Resource: "stack/sexton/*"},
		Actions: []string{"cloudformation:ListStackResources"},
	},
	{
		Sid: "ReadSettingsAndRunChecks", On: cleanup.ARN{Service: "lambda", Resource: "function:sexton-*"},
		Actions: []string{"lambda:GetFunctionConfiguration", "lambda:InvokeFunction"},
	},
	{
		Sid: "CheckRules", On: cleanup.ARN{Service: "events", Resource: "rule/sexton-*"},
		Actions: []string{"events:DescribeRule", "events:ListTargetsByRule"},
	},
	cleanup.Allow("lambda:ListEventSourceMappings", "organizations:ListAccounts"),
	{
		Sid: "ReadAndRemoveDeadLetters", On: cleanup.ARN{Service: "sqs", Resource: "sexton-*DeadLetters*"},
		Actions: []string{
			"sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:GetQueueUrl",
			"sqs:ReceiveMessage",
		},
	},
	{
		Sid: "EnterAHubsMembers", On: cleanup.ARN{Service: "iam", Resource: "role/sexton-" + cleanup.OperatorRole},
		Actions: []string{"sts:AssumeRole"},
	},
	{
		Sid: "Replay", On: cleanup.ARN{Service: "sqs", Resource: "sexton-*Queue*"},
		Actions: []string{"sqs:GetQueueAttributes", "sqs:SendMessage"},
	},
	{
		Sid: "UseTheLedger", On: cleanup.ARN{Service: "dynamodb", Resource: "table/sexton-Ledger*"},
		Actions: []string{
			"dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:DescribeTable",
			"dynamodb:DescribeTimeToLive", "dynamodb:PutItem", "dynamodb:Query",
		},
	},
	{
		Sid: "RunPublishesOutcomes", On: cleanup.ARN{Service: "events", Resource: "event-bus/default"},
		Actions: []string{"events:PutEvents"},
		If:      []cleanup.Condition{{Operator: "StringEquals", Key: "events:source", Value: "sexton"}},
	},
}

type policyDocument struct {
	Version   string
	Statement []policyStatement
}

type policyStatement struct {
	Sid       string `json:",omitempty"`
	Effect    string
	Action    []string
	Resource  string
	Condition map[string]map[string]string `json:",omitempty"`
}

// OperatorPolicy returns the IAM policy that allows every command, on a stack with the default settings,
// and the deletes of other settings that have a Sid.
func OperatorPolicy(catalog cleanup.Catalog) ([]byte, error) {
	all := slices.Clone(stackRights)
	for _, spec := range catalog {
		deletes := slices.DeleteFunc(slices.Clone(spec.Rights.Enforce), func(s cleanup.Statement) bool {
			return s.Sid == "" && !s.When.ByDefault() || s.Each.Parameter != ""
		})
		all = slices.Concat(all, spec.Rights.Read, spec.Rights.Operator, deletes)
	}
	observe := cleanup.Statement{Sid: "Observe"}
	var named []policyStatement
	for _, s := range all {
		switch {
		case s.Sid == "" && !s.Deny && s.On == (cleanup.ARN{}) && len(s.If) == 0:
			observe.Actions = append(observe.Actions, s.Actions...)
		case s.Sid != "" && slices.ContainsFunc(named, func(n policyStatement) bool { return n.Sid == s.Sid }):
			return nil, fmt.Errorf("two statements of the operator's policy are named %s", s.Sid)
		default:
			named = append(named, anywhere(s))
		}
	}
	slices.Sort(observe.Actions)
	observe.Actions = slices.Compact(observe.Actions)
	text, err := json.MarshalIndent(policyDocument{"2012-10-17", slices.Insert(named, 0, anywhere(observe))}, "", "  ")
	return append(text, '\n'), err
}

// anywhere gives a statement for every partition, region and account.
func anywhere(s cleanup.Statement) policyStatement {
	p := policyStatement{Sid: s.Sid, Effect: effect(s), Action: s.Actions, Resource: "*"}
	if s.On != (cleanup.ARN{}) {
		p.Resource = arnIn(s.On, "*", "*", "*")
	}
	p.Condition = map[string]map[string]string{}
	for _, c := range s.If {
		if p.Condition[c.Operator] == nil {
			p.Condition[c.Operator] = map[string]string{}
		}
		p.Condition[c.Operator][c.Key] = c.Value + c.List.Default
	}
	return p
}
