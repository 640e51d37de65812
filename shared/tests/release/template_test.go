package release

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/engine/generate"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

type parameters = map[string]string

// spread takes each condition of the released template both ways.
var spread = map[string]parameters{
	"defaults":     nil,
	"with Chef":    {"ChefSecret": "sexton/chef"},
	"all off":      {"ChefSecret": "sexton/chef", "BuilderMode": "off", "ChefMode": "off", "EfsMode": "off"},
	"all enforced": {"ChefSecret": "sexton/chef", "BuilderMode": "enforce", "ChefMode": "enforce", "EfsMode": "enforce"},
	"wide but dry": {"BuilderNames": "Packer Builder", "EfsClusters": "all"},
	"by name":      {"BuilderMode": "enforce", "BuilderNames": "Packer Builder,build-*", "EfsMode": "off"},
	"dependents":   {"EfsMode": "enforce", "EfsClusters": "dependents", "BuilderMode": "off"},
	"cluster data": {"EfsMode": "enforce", "EfsClusters": "all"},
	"no groups":    {"ChefSecret": "sexton/chef", "ChefSubnets": "subnet-0a"},
	"private Chef": {
		"ChefSecret":    "arn:aws:secretsmanager:us-east-1:123456789012:secret:chef-AbCdEf",
		"ChefSecretKey": "arn:aws:kms:us-east-1:123456789012:key/0a-1b", "ChefAt": "shutting-down",
		"ChefSubnets": "subnet-0a,subnet-0b", "ChefSecurityGroups": "sg-0c",
	},
	"tuned": {
		"ChefSecret": "chef", "BuilderGrace": "1m", "BuilderMaxAge": "2d", "BuilderPerHour": "3", "ChefNameTag": "node",
		"ChefRunInterval": "4m", "ChefSweepPerHour": "5", "EfsGrace": "6m", "EfsFleetGrace": "7h", "EfsPerHour": "8",
		"SweepSchedule": "cron(9 * * * ? *)", "AlarmTopic": "arn:aws:sns:us-east-1:123456789012:pager",
		"LogRetentionDays": "14", "Architecture": "x86_64",
	},
}

type upgrade struct{ was, now *samtemplate.Stack }

// upgrades resolves the released template and today's with the same parameters.
var upgrades = sync.OnceValues(func() (map[string]upgrade, error) {
	released, errRead := os.ReadFile("testdata/first/template.yaml")
	generated, errGenerate := generate.Template(catalog.All)
	errs := []error{errRead, errGenerate}
	all := map[string]upgrade{}
	for name, given := range spread {
		was, errWas := samtemplate.Resolve(released, given)
		now, errNow := samtemplate.Resolve(generated, given)
		all[name], errs = upgrade{was, now}, append(errs, errWas, errNow)
	}
	return all, errors.Join(errs...)
})

func eachUpgrade(t *testing.T, check func(t *testing.T, was, now *samtemplate.Stack)) {
	t.Helper()
	all, err := upgrades()
	if err != nil {
		t.Fatal(err)
	}
	for name, u := range all {
		t.Run(name, func(t *testing.T) { check(t, u.was, u.now) })
	}
}

// differences are all that may differ from the released stack, as patterns of LOGICAL-ID.PROPERTY.
var differences = map[string]string{
	"the ledger's retention is a setting": `\.Environment\.Variables\.SEXTON_LEDGER_RETENTION_DAYS$`,
	"clusters can be named":               `^ClearEfs\.Environment\.Variables\.SEXTON_EFS_CLUSTER_NAMES$`,
	"Packer's leftovers can go":           `^TerminateBuilder\.Environment\.Variables\.SEXTON_BUILDER_LEFTOVERS$`,
	"functions know of the roster":        `\.Environment\.Variables\.SEXTON_ROSTER$`,
	"a stack can be a hub": `\.Environment\.Variables\.SEXTON_` +
		`((SKIP_)?ACCOUNTS|REGIONS|ENFORCE_IN|MEMBER_ROLE)$`,
	"the ledger can be recovered":    `^Ledger\.PointInTimeRecoverySpecification\.`,
	"the first sweep is in no race":  `Sweep\.ScheduleExpression$|DeadLettersPolicy\.DependsOn\.0$`,
	"one alarm replaces two":         `(Expiry|Sweep|Failing)Alarm`,
	"only enforce has a cap alarm":   `CapAlarm`,
	"an alarm says what it can show": `StalledAlarm\.AlarmDescription$`,
	"the builder has more memory":    `^TerminateBuilder\.MemorySize$`,
	// TestAnUpgradeGivesNoRoleANewWayToChangeAnything says which.
	"a role may read more": `Role\.Policies\.1\.PolicyDocument\.Statement\.0\.Action(\.\d+)?$`,
}

func TestTheStackDiffersFromTheReleasedOneOnlyAsNamed(t *testing.T) {
	named := regexp.MustCompile(strings.Join(slices.Collect(maps.Values(differences)), "|"))
	unnamed := cmpopts.IgnoreMapEntries(func(path, _ string) bool { return named.MatchString(path) })
	eachUpgrade(t, func(t *testing.T, was, now *samtemplate.Stack) {
		if diff := cmp.Diff(byPath(was), byPath(now), unnamed); diff != "" {
			t.Errorf("differences that are not named (-released +now):\n%s", diff)
		}
	})
}

func byPath(stack *samtemplate.Stack) map[string]string {
	all := map[string]string{}
	for id, r := range stack.Resources {
		all[id] = fmt.Sprint(r.Type, " ", r.DeletionPolicy, " ", r.UpdateReplacePolicy, " ", r.Metadata)
		for i, other := range r.DependsOn {
			all[fmt.Sprint(id, ".DependsOn.", i)] = other
		}
		for path, value := range r.Properties {
			all[id+"."+path] = value
		}
	}
	return all
}

// The tests below hold whatever differences are named.

func TestEveryReleasedParameterOutputAndLogicalIDStays(t *testing.T) {
	eachUpgrade(t, func(t *testing.T, was, now *samtemplate.Stack) {
		for name, parameter := range was.Parameters {
			if diff := cmp.Diff(parameter, now.Parameters[name]); diff != "" {
				t.Errorf("parameter %s (-released +now):\n%s", name, diff)
			}
		}
		for name, value := range was.Outputs {
			if now.Outputs[name] != value {
				t.Errorf("output %s is %q, and was %q", name, now.Outputs[name], value)
			}
		}
		for id, r := range was.Resources {
			if _, alarm := was.Alarms[id]; !alarm && now.Resources[id].Type != r.Type {
				t.Errorf("%s is no longer an %s", id, r.Type)
			}
		}
	})
}

func TestAnUpgradeReplacesNoQueueOrTable(t *testing.T) {
	eachUpgrade(t, replacesNoQueueOrTable)
}

func TestAnUpgradeOfTheSecondReleaseKeepsItsResourcesAndGainsNoFunction(t *testing.T) {
	released, errRead := os.ReadFile("testdata/second/template.yaml")
	generated, errGenerate := generate.Template(catalog.All)
	for name, given := range map[string]parameters{"defaults": nil, "a hub with everything": {
		"ChefSecret": "chef", "ConsulSecret": "consul", "PuppetSecret": "puppet", "DnsZones": "Z1",
		"AlarmsMode": "enforce", "DrainDocuments": "stop", "Accounts": "222222222222", "Regions": "eu-west-1",
	}} {
		t.Run(name, func(t *testing.T) {
			was, errWas := samtemplate.Resolve(released, given)
			now, errNow := samtemplate.Resolve(generated, given)
			if err := errors.Join(errRead, errGenerate, errWas, errNow); err != nil {
				t.Fatal(err)
			}
			replacesNoQueueOrTable(t, was, now)
			if diff := cmp.Diff(slices.Sorted(maps.Keys(was.Functions)), slices.Sorted(maps.Keys(now.Functions))); diff != "" {
				t.Errorf("functions (-released +now):\n%s", diff)
			}
			for name := range was.Parameters {
				if _, stays := now.Parameters[name]; !stays {
					t.Errorf("the parameter %s is gone", name)
				}
			}
			for name, value := range was.Outputs {
				if now.Outputs[name] != value {
					t.Errorf("output %s is %q, and was %q", name, now.Outputs[name], value)
				}
			}
		})
	}
}

func replacesNoQueueOrTable(t *testing.T, was, now *samtemplate.Stack) {
	t.Helper()
	// CloudFormation makes a new resource when one of these changes.
	replacing := regexp.MustCompile(
		`^(QueueName|FifoQueue|TableName|KeySchema|AttributeDefinitions|LocalSecondaryIndexes|ImportSourceSpecification)`)
	only := cmpopts.IgnoreMapEntries(func(path, _ string) bool { return !replacing.MatchString(path) })
	for _, id := range append(slices.Collect(maps.Keys(was.Queues)), "Ledger") {
		if diff := cmp.Diff(was.Resources[id], now.Resources[id], only); diff != "" {
			t.Errorf("%s (-released +now):\n%s", id, diff)
		}
	}
}

func TestAnUpgradeGivesNoRoleANewWayToChangeAnything(t *testing.T) {
	read := regexp.MustCompile(`:(Describe|Get|List|Lookup)`)
	changes := func(role samtemplate.Role) []samtemplate.Statement {
		return slices.DeleteFunc(role.Policy().Statements, func(s samtemplate.Statement) bool {
			return !slices.ContainsFunc(s.Actions, func(action string) bool { return !read.MatchString(action) })
		})
	}
	eachUpgrade(t, func(t *testing.T, was, now *samtemplate.Stack) {
		for id, role := range now.Roles {
			if diff := cmp.Diff(changes(was.Roles[id]), changes(role)); diff != "" {
				t.Errorf("%s (-released +now):\n%s", id, diff)
			}
		}
	})
}
