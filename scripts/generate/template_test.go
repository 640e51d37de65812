package main_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

type parameters = map[string]string

var functions = []string{"ClearEfs", "DeregisterChef", "TerminateBuilder"}

// load resolves a stack that has all three functions.
func load(t *testing.T, given parameters) *samtemplate.Stack {
	t.Helper()
	all := parameters{"ChefSecret": "sexton/chef"}
	maps.Copy(all, given)
	stack, err := samtemplate.Load(all)
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(stack.Functions)); !slices.Equal(got, functions) {
		t.Fatalf("functions = %v, want %v", got, functions)
	}
	return stack
}

func arn(service, resource string) string {
	return "arn:aws:" + service + ":" + samtemplate.Region + ":" + samtemplate.Account + ":" + resource
}

func TestNoSecretLeavesOutEverythingForChef(t *testing.T) {
	stack, err := samtemplate.Load(parameters{"ChefMode": "enforce"})
	if err != nil {
		t.Fatal(err)
	}
	ids := slices.Concat(
		slices.Collect(maps.Keys(stack.Functions)), slices.Collect(maps.Keys(stack.Roles)),
		slices.Collect(maps.Keys(stack.Rules)), slices.Collect(maps.Keys(stack.Queues)),
		slices.Collect(maps.Keys(stack.QueuePolicies)), slices.Collect(maps.Keys(stack.Alarms)))
	for _, id := range ids {
		if strings.HasPrefix(id, "DeregisterChef") {
			t.Errorf("%s is deployed", id)
		}
	}
	if len(stack.Functions) != 2 {
		t.Errorf("%d functions, want the other two", len(stack.Functions))
	}
}

func TestEachFunctionStartsInADryRunWithOnlyItsOwnSettings(t *testing.T) {
	own := map[string]parameters{
		"TerminateBuilder": {
			"SEXTON_BUILDER_NAMES": "", "SEXTON_BUILDER_GRACE": "5m", "SEXTON_BUILDER_MAX_AGE": "24h",
			"SEXTON_BUILDER_LEFTOVERS": "off", "SEXTON_BUILDER_PER_HOUR": "100",
		},
		"DeregisterChef": {
			"SEXTON_CHEF_SECRET": "sexton/chef", "SEXTON_CHEF_NAME_TAG": "sexton:chef-node", "SEXTON_CHEF_RUN_INTERVAL": "35m",
			"SEXTON_CHEF_AT": "terminated", "SEXTON_CHEF_SWEEP_PER_HOUR": "2000",
		},
		"ClearEfs": {
			"SEXTON_EFS_GRACE": "10m", "SEXTON_EFS_FLEET_GRACE": "72h", "SEXTON_EFS_CLUSTERS": "off",
			"SEXTON_EFS_CLUSTER_NAMES": "",
			"SEXTON_EFS_PER_HOUR":      "20",
		},
	}
	for id, function := range load(t, nil).Functions {
		queues := "https://sqs.us-east-1.amazonaws.com/123456789012/" + id
		want := parameters{
			"SEXTON_MODE": "dry-run", "SEXTON_ACCOUNT": samtemplate.Account, "SEXTON_TABLE": "Ledger",
			"SEXTON_QUEUE_URL": queues + "Queue", "SEXTON_DLQ_URL": queues + "DeadLetters", "AWS_ENDPOINT_URL": "",
			"SEXTON_LEDGER_RETENTION_DAYS": "90",
			"SEXTON_ACCOUNTS":              "", "SEXTON_REGIONS": "", "SEXTON_ENFORCE_IN": "", "SEXTON_ROSTER": "off",
			"SEXTON_MEMBER_ROLE": "sexton", "SEXTON_SKIP_ACCOUNTS": "",
		}
		maps.Copy(want, own[id])
		if got := function.Environment.Variables; !maps.Equal(got, want) {
			t.Errorf("%s has\n%v, want\n%v", id, got, want)
		}
	}
}

func TestModeOffStopsOneFunctionAlone(t *testing.T) {
	for mode, stopped := range (parameters{"BuilderMode": "TerminateBuilder", "ChefMode": "DeregisterChef",
		"EfsMode": "ClearEfs"}) {
		stack := load(t, parameters{mode: "off"})
		for id, function := range stack.Functions {
			got := [3]bool{
				function.Mapping().Enabled, stack.Rules[id+"Rule"].State == "ENABLED", stack.Rules[id+"Sweep"].State == "ENABLED",
			}
			if on := id != stopped; got != [3]bool{on, on, on} {
				t.Errorf("with %s off, the mapping, rule and sweep of %s are enabled: %v", mode, id, got)
			}
		}
	}
}

func TestFunctionsMayWaitAndFailItemByItem(t *testing.T) {
	for id, function := range load(t, parameters{"Architecture": "x86_64"}).Functions {
		mapping := function.Mapping()
		expect(t, id, map[string]bool{
			"runs on provided.al2023":       function.Runtime == "provided.al2023",
			"follows the Architecture":      slices.Equal(function.Architectures, []string{"x86_64"}),
			"has its own role":              strings.HasSuffix(function.Role, "/"+id+"Role"),
			"may send to its own queue":     function.RecursiveLoop == "Allow",
			"reads its own queue":           mapping.Queue == arn("sqs", id+"Queue"),
			"reports failures item by item": slices.Equal(mapping.ResponseTypes, []string{"ReportBatchItemFailures"}),
			"has bounded concurrency":       mapping.ScalingConfig.MaximumConcurrency >= 2,
			"has a window for a big batch":  mapping.BatchSize <= 10 || mapping.WindowSeconds >= 1,
			"starts before the tags vanish": mapping.WindowSeconds < 60,
		})
	}
}

func TestEveryFailureEndsInTheFunctionsDeadLetterQueue(t *testing.T) {
	const lastTry, fourteenDays = 13, 14 * 24 * 3600
	stack := load(t, nil)
	for id, function := range stack.Functions {
		work, dead := stack.Queues[id+"Queue"], stack.Queues[id+"DeadLetters"]
		deadARN := arn("sqs", id+"DeadLetters")
		expect(t, id, map[string]bool{
			"dead-letters a failed direct event": function.DeadLetterQueue.TargetArn == deadARN,
			"dead-letters a crash":               work.RedrivePolicy.DeadLetterTargetArn == deadARN,
			"gives up before the redrive policy": work.RedrivePolicy.MaxReceiveCount > lastTry,
			"hides work for six timeouts":        work.VisibilityTimeout >= 6*function.Timeout+function.Mapping().WindowSeconds,
			"keeps dead letters for 14 days":     dead.MessageRetentionPeriod == fourteenDays,
			"keeps them longer than work":        dead.MessageRetentionPeriod > work.MessageRetentionPeriod,
			"encrypts as EventBridge can":        work.SqsManagedSseEnabled && dead.SqsManagedSseEnabled,
		})
		for _, rule := range []string{id + "Rule", id + "Sweep"} {
			targets := stack.Rules[rule].Targets
			if len(targets) != 1 || targets[0].Arn != arn("sqs", id+"Queue") || targets[0].DeadLetterConfig.Arn != deadARN {
				t.Errorf("%s has targets %+v", rule, targets)
			}
		}
	}
}

func TestEachQueueHasOnePolicyThatAdmitsOnlyItsOwnRules(t *testing.T) {
	stack := load(t, nil)
	for queue := range stack.Queues {
		var policies []samtemplate.Policy
		for _, policy := range stack.QueuePolicies {
			if slices.ContainsFunc(policy.Queues, func(url string) bool { return strings.HasSuffix(url, "/"+queue) }) {
				policies = append(policies, policy.Document)
			}
		}
		// A second policy would replace the first, not add to it.
		if len(policies) != 1 {
			t.Fatalf("%s has %d policies", queue, len(policies))
		}
		owner := strings.TrimSuffix(strings.TrimSuffix(queue, "Queue"), "DeadLetters")
		for rule := range stack.Rules {
			got := policies[0].Allows(samtemplate.Request{
				Action: "sqs:SendMessage", Resource: arn("sqs", queue), Context: parameters{
					"aws:SourceArn": arn("events", "rule/"+rule),
				},
			})
			if want := strings.HasPrefix(rule, owner); got != want {
				t.Errorf("%s may send to %s: %t, want %t", rule, queue, got, want)
			}
		}
	}
}

func TestTheLedgerAndDeadLettersOutliveTheStack(t *testing.T) {
	want := []string{"ClearEfsDeadLetters", "DeregisterChefDeadLetters", "Ledger", "TerminateBuilderDeadLetters"}
	if got := load(t, nil).Retained; !slices.Equal(got, want) {
		t.Errorf("retained %v, want %v", got, want)
	}
}

func TestEachFunctionHasOnlyAlarmsThatCanFireAndTheyNotifyTheTopic(t *testing.T) {
	topic := arn("sns", "pager")
	stack := load(t, parameters{"AlarmTopic": topic, "ChefMode": "enforce", "EfsMode": "enforce"})
	want := map[string]string{
		// A dry run spends no cap.
		"DeregisterChefCapAlarm": "Sexton CapReached DeregisterChef",
		"ClearEfsCapAlarm":       "Sexton CapReached ClearEfs",
	}
	for _, id := range functions {
		want[id+"DeadLettersAlarm"] = "AWS/SQS ApproximateNumberOfMessagesVisible " + id + "DeadLetters"
		want[id+"FailingAlarm"] = "FILL(AWS/Lambda Errors " + id + ", 0) + FILL(Sexton SweepFailed " + id + ", 0)"
		want[id+"StalledAlarm"] = "AWS/SQS ApproximateAgeOfOldestMessage " + id + "Queue"
		expect(t, id, map[string]bool{
			"alarms on the first crash": stack.Alarms[id+"FailingAlarm"].Threshold == 0,
			"alarms before work expires": stack.Alarms[id+"StalledAlarm"].Threshold <
				stack.Queues[id+"Queue"].MessageRetentionPeriod,
		})
	}
	got := map[string]string{}
	for id, alarm := range stack.Alarms {
		got[id] = alarm.Watches()
		expect(t, id, map[string]bool{"notifies the topic": slices.Equal(alarm.Actions, []string{topic})})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("alarms (-want +got):\n%s", diff)
	}
}

func TestTheFirstSweepDoesNotFireAsItsRuleIsMade(t *testing.T) {
	hourly, slower := load(t, nil), load(t, parameters{"SweepSchedule": "rate(6 hours)"})
	taken := map[string]bool{}
	for _, id := range functions {
		schedule := hourly.Rules[id+"Sweep"].Schedule
		shared := taken[schedule]
		taken[schedule] = true
		expect(t, id, map[string]bool{
			"sweeps hourly by the clock": regexp.MustCompile(`^cron\([1-5]?\d \* \* \* \? \*\)$`).MatchString(schedule),
			"has its minute to itself":   !shared,
			"keeps another schedule":     slower.Rules[id+"Sweep"].Schedule == "rate(6 hours)",
			"takes work before it takes dead letters": slices.Contains(
				slower.Resources[id+"DeadLettersPolicy"].DependsOn, id+"QueuePolicy"),
		})
	}
}

func TestEveryRoleTakesThePermissionsBoundary(t *testing.T) {
	const boundary = "arn:aws-us-gov:iam::123456789012:policy/platform/boundary"
	stack := load(t, parameters{"PermissionsBoundary": boundary})
	for _, id := range functions {
		if got := stack.Roles[id+"Role"].Boundary; got != boundary {
			t.Errorf("the role of %s has the boundary %q", id, got)
		}
	}
}

func TestTheLedgerHasPointInTimeRecovery(t *testing.T) {
	ledger := load(t, nil).Resources["Ledger"]
	if ledger.Properties["PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled"] != "true" {
		t.Error("it is off")
	}
}

func TestTheLedgersRetentionReachesEveryFunction(t *testing.T) {
	for id, function := range load(t, parameters{"LedgerRetentionDays": "400"}).Functions {
		if got := function.Environment.Variables["SEXTON_LEDGER_RETENTION_DAYS"]; got != "400" {
			t.Errorf("%s has %q", id, got)
		}
	}
}

func TestOnlyTheChefFunctionJoinsTheSubnets(t *testing.T) {
	stack := load(t, parameters{"ChefSubnets": "subnet-0a,subnet-0b", "ChefSecurityGroups": "sg-0c"})
	for id, function := range stack.Functions {
		joined := slices.Equal(function.VpcConfig.Subnets, []string{"subnet-0a", "subnet-0b"}) &&
			slices.Equal(function.VpcConfig.SecurityGroups, []string{"sg-0c"})
		mayJoin := stack.Roles[id+"Role"].Policy().Allows(samtemplate.Request{Action: "ec2:CreateNetworkInterface"})
		if want := id == "DeregisterChef"; joined != want || mayJoin != want {
			t.Errorf("%s joins: %t, may join: %t, want %t", id, joined, mayJoin, want)
		}
	}
}

func TestEveryParameterIsConstrained(t *testing.T) {
	for name, parameter := range load(t, nil).Parameters {
		if parameter.AllowedPattern == "" && len(parameter.AllowedValues) == 0 {
			t.Errorf("%s allows anything", name)
		}
	}
}

func TestABadSettingIsRefusedBeforeItIsDeployed(t *testing.T) {
	for name, values := range map[string]struct{ good, bad []string }{
		"BuilderMode": {[]string{"off", "enforce"}, []string{"", "on", "Enforce"}},
		"BuilderNames": {[]string{"Packer Builder", "build-*,*-ami", "* builder", "x"}, []string{
			"*", "**", "* *", "a,*", "a?", `a\b`, "a, b", "a,", " a",
		}},
		"BuilderGrace": {[]string{"0s", "90m", "1d", "1d12h", "1h30m", "1.5h"}, []string{
			"5", "-1m", "1w", "d", "5 m", "12h1d", "10000d",
		}},
		"BuilderMaxAge":  {[]string{"1s", "1d12h"}, []string{"0s", "0d", "0h0m"}},
		"BuilderPerHour": {[]string{"1", "5000"}, []string{"0", "-1", "1.5", "many"}},
		"ChefSecret": {[]string{"sexton/chef", arn("secretsmanager", "secret:chef-AbCdEf")}, []string{
			"*", "a b", arn("ssm", "parameter/chef"),
		}},
		"SweepSchedule": {[]string{"rate(6 hours)", "rate(1 day)", "cron(15 * * * ? *)"}, []string{
			"rate(5 minutes)", "rate(1 hours)", "cron(* * * * ? *)",
		}},
		"Unknown": {nil, []string{"x"}},
	} {
		for _, value := range slices.Concat(values.good, values.bad) {
			_, err := samtemplate.Load(parameters{name: value})
			if (err == nil) != slices.Contains(values.good, value) {
				t.Errorf("%s=%q gives error %v", name, value, err)
			}
		}
	}
}

func expect(t *testing.T, subject string, claims map[string]bool) {
	t.Helper()
	for claim, holds := range claims {
		if !holds {
			t.Errorf("it is not true that %s %s", subject, claim)
		}
	}
}
