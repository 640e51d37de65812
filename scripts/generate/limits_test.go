package main_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// AWS's limits, in characters other than white space, except for the count of a role's managed policies.
const (
	variablesLimit    = 4096
	inlineLimit       = 10240
	managedLimit      = 6144
	trustLimit        = 2048
	busPolicyLimit    = 10240
	patternLimit      = 2048
	managedPerRole    = 10
	longestRegion     = "ap-southeast-7"
	longestRolePrefix = "a234567890b234567890c234567890d234567890"
)

func listOf(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func accounts(n int) string { return listOf(n, "1%011d") }

func membersZones(n int) string { return listOf(n, "111111111111:Z%020d") }

// everythingOn has each function enforce, with all that widens its role.
func everythingOn() parameters {
	all := parameters{
		"MemberRole": longestRolePrefix, "BuilderLeftovers": "on", "BuilderNames": listOf(8, "Packer Builder %d*"),
		"DnsZones": membersZones(4), "DrainDocuments": listOf(8, "sexton-stop-service-%d"),
	}
	for _, spec := range catalog.All {
		choices := spec.Mode.Format.Choices
		all[spec.Mode.Parameter] = choices[len(choices)-1]
		for _, s := range spec.Missing(nil) {
			all[s.Parameter] = cmp.Or(all[s.Parameter], s.Example,
				"arn:aws-us-gov:secretsmanager:"+longestRegion+":123456789012:secret:platform/sexton/credentials-AbCdEf")
		}
	}
	return all
}

func checkSizes(t *testing.T, stack *samtemplate.Stack) {
	t.Helper()
	within := func(what string, size, limit int) {
		t.Helper()
		if size > limit {
			t.Errorf("%s comes to %d, and AWS allows %d", what, size, limit)
		}
	}
	for id, r := range stack.Resources {
		within(id+"'s trust", r.Size("AssumeRolePolicyDocument"), trustLimit)
		within(id+"'s inline policies", r.Size("Policies"), inlineLimit)
		within(id+"'s policy", r.Size("PolicyDocument"), managedLimit)
		within(id+"'s statement", r.Size("Statement"), busPolicyLimit)
		within(id+"'s pattern", r.Size("EventPattern"), patternLimit)
	}
	for id, role := range stack.Roles {
		within(id+"'s managed policies", len(role.Managed), managedPerRole)
		within(id+"'s name", len(role.Name), 64)
	}
	for id, function := range stack.Functions {
		// CloudFormation adds the stack's name and a random ending to the names of the table and both queues.
		size := len("{}") + 3*len("a-stack-with-a-longer-name--1A2B3C4D5E6F7")
		for name, value := range function.Environment.Variables {
			size += len(fmt.Sprintf("%q:%q,", name, value))
		}
		within(id+"'s variables", size, variablesLimit)
	}
}

func TestEveryPolicyRoleAndEnvironmentOfAHubFitsWithItsLongestLists(t *testing.T) {
	for title, lists := range map[string]parameters{
		"accounts": {"Accounts": accounts(100), "EnforceIn": accounts(100)},
		"zones":    {"Accounts": accounts(50), "EnforceIn": "all", "DnsZones": membersZones(51)},
		"units": {
			"Accounts": listOf(20, "ou-a1b2-%08d"), "OrganizationId": "o-a1b2c3d4e5", "SkipAccounts": accounts(40),
			"EnforceIn": accounts(50), "DrainDocuments": listOf(70, "sexton-stop-service-%02d"),
		},
	} {
		t.Run(title, func(t *testing.T) {
			given := everythingOn()
			given["Regions"] = listOf(6, "ap-southeast-%d")
			maps.Copy(given, lists)
			stack, err := samtemplate.ResolveIn(samtemplate.Account, longestRegion, []byte(checkout(t, "template.yaml")), given)
			if err != nil {
				t.Fatal(err)
			}
			checkSizes(t, stack)
		})
	}
}

func TestEveryPolicyAndRoleOfAMemberFitsWithItsLongestLists(t *testing.T) {
	takes := loadMember(t, memberAccount, samtemplate.Region, nil).Parameters
	given := everythingOn()
	maps.DeleteFunc(given, func(name, _ string) bool { return takes[name].Type == "" })
	given["DrainDocuments"] = listOf(78, "sexton-stop-service-%02d")
	// Older zones have shorter IDs, so more of them fit in the parameter.
	for _, given["DnsZones"] = range []string{membersZones(51), listOf(66, "111111111111:Z%012d"), listOf(128, "Z%012d")} {
		member := loadMember(t, memberAccount, samtemplate.Region, given)
		if size := member.Resources["ClearDnsChanges"].Size("PolicyDocument"); size < len(given["DnsZones"]) {
			t.Errorf("the zones' policy has only %d characters", size)
		}
		checkSizes(t, member)
	}
}

func TestAListThatIsTooLongIsRefusedBeforeItIsDeployed(t *testing.T) {
	for name, value := range map[string]string{
		"Accounts": accounts(101), "EnforceIn": accounts(101), "SkipAccounts": accounts(41),
		"DnsZones": membersZones(52), "DrainDocuments": listOf(100, "sexton-stop-service-%02d"),
	} {
		if _, err := samtemplate.Load(parameters{name: value}); err == nil {
			t.Errorf("%s takes %d characters", name, len(value))
		}
	}
	zones := parameters{"HubAccount": samtemplate.Account, "HubRegion": samtemplate.Region, "DnsZones": membersZones(52)}
	if _, err := samtemplate.Resolve([]byte(checkout(t, "infra/member.yaml")), zones); err == nil {
		t.Error("a member takes 52 zones")
	}
}
