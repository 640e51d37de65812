package main_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeevents"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

const (
	memberAccount = "111111111111"
	otherRegion   = "eu-west-1"
)

func loadHub(t *testing.T, given parameters) *samtemplate.Stack {
	t.Helper()
	all := parameters{"ChefSecret": "sexton-chef", "BuilderMode": "enforce"}
	maps.Copy(all, given)
	stack, err := samtemplate.Load(all)
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

func loadMember(t *testing.T, account, region string, given parameters) *samtemplate.Stack {
	t.Helper()
	all := parameters{"HubAccount": samtemplate.Account, "HubRegion": samtemplate.Region}
	maps.Copy(all, given)
	stack, err := samtemplate.ResolveIn(account, region, []byte(checkout(t, "infra/member.yaml")), all)
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

func endsBuilder(role samtemplate.Role, account, region string, tags parameters) bool {
	instance := gate.Scope{Account: account, Region: region}.ARN("ec2", "instance/i-1")
	return role.Policy().Allows(onTagged("ec2:TerminateInstances", instance, tags))
}

func TestBecomingAHubOnlyAddsResourcesAndChangesNoQueueOrTable(t *testing.T) {
	single, hub := loadHub(t, nil), loadHub(t, parameters{"Accounts": memberAccount, "Regions": otherRegion})
	changedInPlace := []string{"AWS::IAM::Role", "AWS::SQS::QueuePolicy", "AWS::Serverless::Function"}
	for id, before := range single.Resources {
		if strings.Contains(id, "Hub") {
			t.Errorf("a stack that is no hub has %s", id)
		}
		diff := cmp.Diff(before, hub.Resources[id])
		if diff != "" && !slices.Contains(changedInPlace, hub.Resources[id].Type) {
			t.Errorf("%s changes: %s", id, diff)
		}
	}
}

func TestEachRuleHasATwinOnTheHubsBusThatMayReachItsQueues(t *testing.T) {
	hub := loadHub(t, parameters{"Regions": otherRegion})
	for name := range hub.Functions {
		twin, want := hub.Resources[name+"HubRule"].Properties, hub.Resources[name+"Rule"].Properties
		want["EventBusName"] = "HubBus"
		if diff := cmp.Diff(want, twin); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		for _, queue := range []string{"Queue", "DeadLetters"} {
			if !hub.QueuePolicies[name+queue+"Policy"].Document.Allows(samtemplate.Request{
				Action: "sqs:SendMessage", Resource: arn("sqs", name+queue),
				Context: parameters{"aws:SourceArn": arn("events", "rule/"+name+"HubRule")},
			}) {
				t.Errorf("%s refuses the hub's rule", name+queue)
			}
		}
	}
}

func TestAHubGainsOnlyTheRightsThatItsCoverNeeds(t *testing.T) {
	single, regions := loadHub(t, nil), loadHub(t, parameters{"Regions": otherRegion})
	listed := loadHub(t, parameters{"Accounts": memberAccount})
	whole := loadHub(t, parameters{"Accounts": "organization", "OrganizationId": "o-a1b2c3d4e5"})
	role := func(s *samtemplate.Stack) samtemplate.Role { return s.Roles["TerminateBuilderRole"] }
	assumes := func(s *samtemplate.Stack, account, organization, name string) bool {
		return role(s).Policy().Allows(samtemplate.Request{
			Action: "sts:AssumeRole", Resource: "arn:aws:iam::" + account + ":role/sexton-" + name,
			Context: parameters{"aws:ResourceAccount": account, "aws:ResourceOrgID": organization},
		})
	}
	lists := func(s *samtemplate.Stack) bool {
		return role(s).Policy().Allows(samtemplate.Request{Action: "organizations:ListAccounts", Resource: "*"})
	}
	endsAbroad := func(s *samtemplate.Stack) bool {
		return endsBuilder(role(s), samtemplate.Account, otherRegion, parameters{"sexton:builder": "true"})
	}
	admits := func(s *samtemplate.Stack, key string) string {
		return s.Resources["HubBusPolicy"].Properties["Statement.Condition.StringEquals."+key]
	}
	const own = "TerminateBuilder"
	expect(t, "a function", map[string]bool{
		"assumes its role in a listed account": assumes(listed, memberAccount, "", own),
		"and in its organization":              assumes(whole, memberAccount, "o-a1b2c3d4e5", own),
		"but in no other account":              !assumes(listed, "999999999999", "", own),
		"and no other organization":            !assumes(whole, memberAccount, "o-zzzzzzzzzz", own),
		"assumes no other function's":          !assumes(listed, memberAccount, "", "ClearEfs"),
		"assumes none without accounts":        !assumes(regions, memberAccount, "", own),
		"lists only an organization":           lists(whole) && !lists(listed) && !lists(single),
		"deletes abroad only with regions":     endsAbroad(regions) && !endsAbroad(listed) && !endsAbroad(single),
	})
	expect(t, "the bus", map[string]bool{
		"admits the listed accounts": admits(listed, "aws:PrincipalAccount.0") == memberAccount,
		"admits the organization":    admits(whole, "aws:PrincipalOrgID") == "o-a1b2c3d4e5",
		"is shut without accounts":   regions.Resources["HubBusPolicy"].Type == "",
	})
}

func TestAMemberHasItsRolesInOneRegionAndTheHomeForwardsNothing(t *testing.T) {
	forwarding := []string{"Forward", "ForwardDeadLetters", "ForwardDeadLettersPolicy", "ForwardRole"}
	for scope, want := range map[gate.Scope][]string{
		{Account: samtemplate.Account, Region: samtemplate.Region}: nil,
		{Account: samtemplate.Account, Region: otherRegion}:        forwarding,
		{Account: memberAccount, Region: otherRegion}:              forwarding,
		// A function that a stack lacks by default has no role by default.
		{Account: memberAccount, Region: samtemplate.Region}: append(
			[]string{"ClearEfsRole", "OperatorRole", "TerminateBuilderRole", "WatchRole"}, forwarding...),
	} {
		got := slices.Sorted(maps.Keys(loadMember(t, scope.Account, scope.Region, nil).Resources))
		if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%v has %s, want %s", scope, got, want)
		}
	}
}

func TestAMemberGivesNoDeleteUnlessItSaysSoAndThenOnlyByTag(t *testing.T) {
	for _, id := range []string{"TerminateBuilderRole", "OperatorRole"} {
		ends := func(given, tags parameters) bool {
			return endsBuilder(loadMember(t, memberAccount, samtemplate.Region, given).Roles[id], memberAccount,
				otherRegion, tags)
		}
		enforce, marked := parameters{"BuilderMode": "enforce"}, parameters{"sexton:builder": "true"}
		expect(t, id, map[string]bool{
			"ends nothing by default":     !ends(nil, marked),
			"ends a builder in enforce":   ends(enforce, marked),
			"does not end a server":       !ends(enforce, nil),
			"does not end a kept builder": !ends(enforce, parameters{"sexton:builder": "true", "sexton:keep": ""}),
		})
	}
}

func TestOnlyItsOwnFunctionAtTheHubMayAssumeAMembersRole(t *testing.T) {
	member := loadMember(t, memberAccount, samtemplate.Region, parameters{"Operators": "role/platform-*"})
	trusts := func(id, account, principal string) bool {
		return member.Roles[id].Trust.Allows(samtemplate.Request{
			Action: "sts:AssumeRole", Context: parameters{"aws:PrincipalArn": "arn:aws:iam::" + account + ":" + principal},
		})
	}
	const hub, efs = samtemplate.Account, "role/sexton-ClearEfsRole-1A2B3C"
	expect(t, "a member", map[string]bool{
		"trusts the function":            trusts("ClearEfsRole", hub, efs),
		"not with another's role":        !trusts("TerminateBuilderRole", hub, efs) && !trusts("OperatorRole", hub, efs),
		"nor its namesake elsewhere":     !trusts("ClearEfsRole", "999999999999", efs),
		"trusts an operator":             trusts("OperatorRole", hub, "role/platform-admin"),
		"but not with a function's role": !trusts("ClearEfsRole", hub, "role/platform-admin"),
	})
}

func TestAMemberForwardsItsOwnEventsThatAFunctionTakes(t *testing.T) {
	events := fakeevents.NewIn(gate.Scope{Account: memberAccount, Region: otherRegion}, time.Now)
	rule := loadMember(t, memberAccount, otherRegion, nil).Rules["Forward"]
	forwards := func(e fakeevents.Event) bool { return rule.Pattern.Matches(e.JSON()) }
	foreign := events.InstanceState("i-1", "terminated")
	foreign.Account = "999999999999"
	bus := loadHub(t, parameters{"Accounts": memberAccount}).Resources["HubBus"].Properties["Name"]
	expect(t, "a member", map[string]bool{
		"forwards a termination": forwards(events.InstanceState("i-1", "terminated")),
		"forwards an image":      forwards(events.ImageState("ami-1", "available")),
		"keeps a stop":           !forwards(events.InstanceState("i-1", "stopping")),
		"keeps another's event":  !forwards(foreign),
		"sends to the hub's bus": rule.Targets[0].Arn == arn("events", "event-bus/"+bus),
		"keeps what fails":       rule.Targets[0].DeadLetterConfig.Arn != "",
	})
}

func TestTheMemberTemplateCanBeSentInline(t *testing.T) {
	const inlineLimit = 51200
	if size := len(checkout(t, "infra/member.yaml")); size > inlineLimit {
		t.Errorf("it has %d bytes, and CloudFormation takes %d", size, inlineLimit)
	}
}

func TestAMemberMayNotEnforceWithAnEmptyList(t *testing.T) {
	for mode, list := range map[string]string{"DnsMode": "DnsZones", "DrainMode": "DrainDocuments"} {
		refused := func(given parameters) bool {
			return len(loadMember(t, memberAccount, samtemplate.Region, given).Refusals) > 0
		}
		expect(t, mode, map[string]bool{
			"is refused enforce with no list": refused(parameters{mode: "enforce"}),
			"may enforce with one":            !refused(parameters{mode: "enforce", list: "ZONE"}),
			"may read with none":              !refused(parameters{mode: "dry-run"}),
		})
	}
}

func TestEveryRoleOfAMemberTakesItsOwnAccountsBoundary(t *testing.T) {
	const fence = "arn:aws:iam::" + memberAccount + ":policy/platform/fence"
	for name, want := range map[string]string{"": "", "platform/fence": fence} {
		member := loadMember(t, memberAccount, samtemplate.Region, parameters{"PermissionsBoundary": name})
		for id, role := range member.Roles {
			if role.Boundary != want {
				t.Errorf("%s has the boundary %q, want %q", id, role.Boundary, want)
			}
		}
	}
}

func TestAHubOfUnitsAdmitsItsOrganizationAndMayListThem(t *testing.T) {
	const organization = "o-a1b2c3d4e5"
	listsUnits := samtemplate.Request{Action: "organizations:ListOrganizationalUnitsForParent", Resource: "*"}
	for accounts, want := range map[string]bool{
		"ou-a1b2-aaaaaaaa": true, memberAccount + ",ou-a1b2-aaaaaaaa": true, memberAccount: false,
	} {
		hub := loadHub(t, parameters{"Accounts": accounts, "OrganizationId": organization})
		admitted := hub.Resources["HubBusPolicy"].Properties["Statement.Condition.StringEquals.aws:PrincipalOrgID"]
		if (admitted == organization) != want || hub.Roles["ClearEfsRole"].Policy().Allows(listsUnits) != want {
			t.Errorf("with %s the bus admits the organization %q, and units may be listed: want %t", accounts, admitted, want)
		}
	}
}

func TestAHubTakesNoEventFromASkippedAccount(t *testing.T) {
	hub := loadHub(t, parameters{"Accounts": "organization", "SkipAccounts": "999999999999," + memberAccount})
	for account, want := range map[string]bool{memberAccount: false, "222222222222": true} {
		event := fakeevents.NewIn(gate.Scope{Account: account, Region: otherRegion}, time.Now).
			InstanceState("i-1", "terminated")
		if got := hub.Rules["ClearEfsHubRule"].Pattern.Matches(event.JSON()); got != want {
			t.Errorf("an event from %s is taken: %t", account, got)
		}
	}
}

func TestMemberRoleCanBeginAQueuesName(t *testing.T) {
	for prefix, want := range map[string]bool{"Sexton_2-a": true, "a+b": false, "a=b": false, "a@b": false, "a.b": false} {
		if _, err := samtemplate.Load(parameters{"MemberRole": prefix}); (err == nil) != want {
			t.Errorf("%s gives %v", prefix, err)
		}
	}
}
