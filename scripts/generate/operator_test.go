package main_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

const (
	readsPolicy    = "infra/operator-policy.json"
	changesPolicy  = "infra/operator-changes-policy.json"
	auditorPolicy  = "infra/auditor-policy.json"
	selftestPolicy = "infra/selftest-policy.json"
)

func TestEachOperatorPolicyFitsIAMOnceItIsFilledIn(t *testing.T) {
	// IAM does not count white space.
	const managedPolicyLimit = 6144
	wildcards := regexp.MustCompile(`arn:\*:([a-z0-9-]+):\*?:\*?:`)
	for _, path := range []string{readsPolicy, changesPolicy, auditorPolicy, selftestPolicy} {
		filled := wildcards.ReplaceAllString(checkout(t, path), "arn:aws-us-gov:$1:ap-southeast-7:123456789012:")
		if strings.Contains(filled, "arn:*") {
			t.Errorf("%s has an ARN that was not filled in", path)
		}
		if size := len(strings.Join(strings.Fields(filled), "")); size > managedPolicyLimit {
			t.Errorf("%s has %d characters, and IAM allows %d", path, size, managedPolicyLimit)
		}
	}
}

func TestTheOperatorsFirstPolicyChangesNothingOutsideTheStack(t *testing.T) {
	policy, err := samtemplate.JoinPolicies([]byte(checkout(t, readsPolicy)))
	if err != nil {
		t.Fatal(err)
	}
	stackServices := []string{"dynamodb", "events", "lambda", "secretsmanager", "sqs", "sts"}
	reads := regexp.MustCompile(`^(Describe|Get|List|Lookup)`)
	for _, statement := range policy.Statements {
		for _, action := range statement.Actions {
			service, name, _ := strings.Cut(action, ":")
			if !reads.MatchString(name) && !slices.Contains(stackServices, service) {
				t.Errorf("%s names %s", readsPolicy, action)
			}
		}
	}
}

func TestTheAuditorsPolicyChangesNothingAndReadsNoSecret(t *testing.T) {
	policy, err := samtemplate.JoinPolicies([]byte(checkout(t, auditorPolicy)))
	if err != nil {
		t.Fatal(err)
	}
	reads := regexp.MustCompile(`:(Describe|Get|List|Lookup)|^dynamodb:(BatchGetItem|Query)$`)
	// A command's output can hold anything.
	private := regexp.MustCompile(`^secretsmanager:|^ssm:.*Command`)
	for _, statement := range policy.Statements {
		for _, action := range statement.Actions {
			if !reads.MatchString(action) || private.MatchString(action) {
				t.Errorf("%s names %s", auditorPolicy, action)
			}
		}
	}
}
