package generate

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/sexton/sexton/shared/cleanup"
)

var deadLetterActions = []string{
	"sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:GetQueueUrl", "sqs:ReceiveMessage",
}

// stackRights are what the CLI needs from a stack named sexton, whatever its cleaners.
var stackRights = []cleanup.Statement{
	{
		Sid: "FindTheStack", On: cleanup.ARN{Service: "cloudformation", Resource: "stack/sexton/*"},
		Actions: []string{"cloudformation:DescribeStacks", "cloudformation:ListStackResources"},
	},
	{
		Sid: "FindTheMembersStackSet", On: cleanup.ARN{Service: "cloudformation", Resource: "stackset/sexton-member*"},
		Actions: []string{"cloudformation:DescribeStackSet"},
	},
	{
		Sid: "ReadSettingsAndRunChecks", On: cleanup.ARN{Service: "lambda", Resource: "function:sexton-*"},
		Actions: []string{"lambda:GetFunctionConfiguration", "lambda:InvokeFunction"},
	},
	{
		Sid: "CheckRules", On: cleanup.ARN{Service: "events", Resource: "rule/sexton-*"},
		Actions: []string{"events:DescribeRule", "events:ListTargetsByRule"},
	},
	cleanup.Allow("ec2:DescribeRegions", "lambda:ListEventSourceMappings", "organizations:ListAccounts",
		"organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent",
		"organizations:DescribeOrganization", "organizations:ListRoots",
		"cloudformation:DescribeStackResources", "cloudwatch:GetMetricData"),
	{
		Sid: "ReadAndRemoveDeadLetters", On: cleanup.ARN{Service: "sqs", Resource: "sexton-*DeadLetters*"},
		Actions: deadLetterActions,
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

// readAction matches the names that AWS gives to actions which change nothing.
var readAction = regexp.MustCompile(`:(Describe|Get|List|Lookup|BatchGet|Query)`)

// scanReads reports whether a scan may need the statement. A function that answers a hook leaves nothing to find.
func scanReads(spec cleanup.Spec, s cleanup.Statement) bool {
	changes := func(action string) bool { return !readAction.MatchString(action) }
	return !spec.Answers && !s.Deny && s.On.Service != "secretsmanager" && !slices.ContainsFunc(s.Actions, changes)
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

// OperatorPolicy returns the IAM policy for every read of the CLI, and for what it needs of the stack.
// IAM's limit on a policy's size keeps it apart from OperatorChangesPolicy.
func OperatorPolicy(catalog cleanup.Catalog) ([]byte, error) {
	reads, _, err := operatorRights(catalog)
	if err != nil {
		return nil, err
	}
	return policyOf("Observe", reads)
}

// OperatorChangesPolicy returns the IAM policy with which the CLI deletes, restores and drains. It has
// what the default settings allow, and the deletes of other settings that have a Sid.
func OperatorChangesPolicy(catalog cleanup.Catalog) ([]byte, error) {
	_, changes, err := operatorRights(catalog)
	if err != nil {
		return nil, err
	}
	return policyOf("Change", changes)
}

func operatorRights(catalog cleanup.Catalog) (reads, changes []cleanup.Statement, err error) {
	reads = slices.Clone(stackRights)
	for _, spec := range catalog {
		reads = append(reads, spec.Rights.Read...)
		for _, s := range spec.Rights.Operator {
			if slices.ContainsFunc(s.Actions, readAction.MatchString) {
				reads = append(reads, s)
			} else {
				changes = append(changes, s)
			}
		}
		for _, s := range spec.Rights.Enforce {
			if (s.Sid != "" || s.When.ByDefault()) && s.Each.Parameter == "" {
				changes = append(changes, s)
			}
		}
	}
	named := map[string]bool{}
	for _, s := range slices.Concat(reads, changes) {
		if s.Sid != "" && named[s.Sid] {
			return nil, nil, fmt.Errorf("two statements of the operator's policies are named %s", s.Sid)
		}
		named[s.Sid] = true
	}
	return reads, changes, nil
}

// AuditorPolicy returns the IAM policy for a scan and for the stack's records. It changes nothing, reads no
// secret, and enters no member, where the operator's role may delete.
func AuditorPolicy(catalog cleanup.Catalog) ([]byte, error) {
	var reads []cleanup.Statement
	for _, s := range stackRights {
		s.Sid = "" // it names what an operator does with the rest of the actions
		s.Actions = slices.DeleteFunc(slices.Clone(s.Actions), func(a string) bool { return !readAction.MatchString(a) })
		if len(s.Actions) > 0 {
			reads = append(reads, s)
		}
	}
	for _, spec := range catalog {
		for _, s := range slices.Concat(spec.Rights.Read, spec.Rights.Operator) {
			if scanReads(spec, s) {
				reads = append(reads, s)
			}
		}
	}
	return policyOf("Observe", reads)
}

// policyOf writes a policy in which each right stands once, so that a new cleaner adds only what is new.
// The statements that are a plain Allow become one, under the given Sid.
func policyOf(sid string, statements []cleanup.Statement) ([]byte, error) {
	statements = slices.Clone(statements)
	for i := range statements {
		statements[i].When = cleanup.When{} // a policy file has no parameters
	}
	var written []policyStatement
	for _, s := range joinPlain(statements) {
		if s.Sid == "" && isPlain(s) {
			s.Sid = sid
		}
		p := anywhere(s)
		if i := slices.IndexFunc(written, p.sameRights); i >= 0 {
			written[i].Sid = "" // it would name only one of the uses
		} else {
			written = append(written, p)
		}
	}
	text, err := json.MarshalIndent(policyDocument{"2012-10-17", written}, "", "  ")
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

func (p policyStatement) sameRights(other policyStatement) bool {
	p.Sid = other.Sid
	return reflect.DeepEqual(p, other)
}
