package sandbox_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

func TestAnInstanceShowsOnlyToAGoodSessionOfItsAccountInItsRegion(t *testing.T) {
	t.Parallel()
	c := sandbox.New(t, sandbox.Options{})
	member := gate.Scope{Account: "111111111111", Region: "eu-west-1"}
	id := c.In(member).EC2.Launch(fakeec2.Instance{})
	c.Accounts.PutRole(member.Account, "reader", func(s wire.Signer) bool { return s.Caller == "trusted" })
	as := func(caller, region string) aws.Config {
		cfg := c.AWSConfigFor(caller)
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), "arn:aws:iam::111111111111:role/reader")
		cfg.Region, cfg.Credentials = region, aws.NewCredentialsCache(role)
		return cfg
	}
	expect := func(cfg aws.Config, want string) {
		t.Helper()
		_, err := ec2.NewFromConfig(cfg).DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{
			InstanceIds: []string{id},
		})
		got := ""
		if api, ok := errors.AsType[smithy.APIError](err); ok {
			got = api.ErrorCode()
		}
		if got != want || (err == nil) != (want == "") {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	session := as("trusted", member.Region)
	expect(session, "")
	if last := c.Gate.Calls()[1]; last.Scope != member || last.Caller != "trusted" || last.Role != "reader" {
		t.Errorf("the gate saw %+v", last)
	}
	expect(c.AWSConfig(), "InvalidInstanceID.NotFound")
	expect(as("trusted", sandbox.Region), "InvalidInstanceID.NotFound")
	expect(as("stranger", member.Region), "AccessDenied")
	c.Accounts.LimitSessions(0)
	expect(as("trusted", member.Region), "ExpiredToken")
	c.Accounts.Suspend(member.Account)
	expect(session, "AuthFailure")
	expect(as("trusted", member.Region), "AccessDenied")
}

func TestOnlyTheAdministratorListsAccountsAndGetsThemInPages(t *testing.T) {
	t.Parallel()
	c := sandbox.New(t, sandbox.Options{})
	for i := range 24 {
		c.Accounts.Add(fmt.Sprintf("%012d", i))
	}
	c.Accounts.GiveEmptyPages()
	var sizes []int
	pages := organizations.NewListAccountsPaginator(organizations.NewFromConfig(c.AWSConfig()), nil)
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, len(page.Accounts))
	}
	if !slices.Equal(sizes, []int{0, 20, 0, 5}) {
		t.Errorf("pages of %v", sizes)
	}
	_, err := organizations.NewFromConfig(c.AWSConfigFor("ops@000000000001")).ListAccounts(t.Context(), nil)
	if _, denied := errors.AsType[*types.AccessDeniedException](err); !denied {
		t.Errorf("a member's listing: %v", err)
	}
}
