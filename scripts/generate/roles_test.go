package main_test

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

var enforcing = parameters{"BuilderMode": "enforce", "ChefMode": "enforce", "EfsMode": "enforce"}

func onTagged(action, resource string, tags parameters) samtemplate.Request {
	request := samtemplate.Request{Action: action, Resource: resource, Context: parameters{}}
	for key, value := range tags {
		request.Context["aws:ResourceTag/"+key] = value
	}
	return request
}

func TestOnlyAnEnforcingRoleMayDelete(t *testing.T) {
	for _, mode := range []string{"off", "dry-run"} {
		stack := load(t, parameters{
			"BuilderMode": mode, "ChefMode": mode, "EfsMode": mode, "BuilderNames": "b*", "EfsClusters": "all",
		})
		for id, role := range stack.Roles {
			for _, statement := range role.Policy().Statements {
				for _, action := range statement.Actions {
					service, verb, _ := strings.Cut(action, ":")
					if (service == "ec2" || service == "elasticfilesystem") && !strings.HasPrefix(verb, "Describe") {
						t.Errorf("in mode %s, %s has %s", mode, id, action)
					}
				}
			}
		}
	}
}

func TestNoRoleHasAWildcardAction(t *testing.T) {
	for id, role := range load(t, enforcing).Roles {
		for _, statement := range role.Policy().Statements {
			if actions := strings.Join(statement.Actions, " "); strings.ContainsAny(actions, "*?") {
				t.Errorf("%s has %s", id, actions)
			}
		}
	}
}

func TestARoleReachesOnlyItsOwnQueues(t *testing.T) {
	stack := load(t, enforcing)
	for _, id := range functions {
		policy := stack.Roles[id+"Role"].Policy()
		for queue := range stack.Queues {
			for action, want := range map[string]bool{
				"sqs:SendMessage":             strings.HasPrefix(queue, id),
				"sqs:ChangeMessageVisibility": queue == id+"Queue",
				"sqs:ReceiveMessage":          queue == id+"Queue",
				"sqs:DeleteMessage":           queue == id+"Queue",
				"sqs:GetQueueAttributes":      queue == id+"Queue",
			} {
				if got := policy.Allows(samtemplate.Request{Action: action, Resource: arn("sqs", queue)}); got != want {
					t.Errorf("%s may %s on %s: %t, want %t", id, action, queue, got, want)
				}
			}
		}
	}
}

func TestARolePublishesOnlyAsSexton(t *testing.T) {
	for id, role := range load(t, nil).Roles {
		for source, want := range map[string]bool{"sexton": true, "billing": false} {
			got := role.Policy().Allows(samtemplate.Request{
				Action:   "events:PutEvents",
				Resource: arn("events", "event-bus/default"), Context: parameters{"events:source": source},
			})
			if got != want {
				t.Errorf("%s may publish as %s: %t, want %t", id, source, got, want)
			}
		}
	}
}

func TestIAMSparesAnInstanceThatIsNotAMarkedBuilder(t *testing.T) {
	for _, c := range []struct {
		names string
		tags  parameters
		want  bool
	}{
		{"", parameters{"sexton:builder": "true"}, true},
		{"", parameters{"sexton:builder": "True"}, true},
		{"", parameters{"sexton:builder": "false"}, false},
		{"", parameters{"Name": ""}, false},
		{"", nil, false},
		{"", parameters{"sexton:builder": "true", "sexton:keep": ""}, false},
		{"", parameters{"sexton:builder": "true", "Sexton:Keep": "no"}, false},
		{"Packer Builder,ami-*", parameters{"Name": "Packer Builder"}, true},
		{"Packer Builder,ami-*", parameters{"Name": "ami-web"}, true},
		{"Packer Builder,ami-*", parameters{"Name": "web"}, false},
		{"Packer Builder,ami-*", parameters{"Name": "ami-web", "sexton:keep": "true"}, false},
	} {
		policy := load(t,
			parameters{"BuilderMode": "enforce", "BuilderNames": c.names}).Roles["TerminateBuilderRole"].Policy()
		for _, action := range []string{"ec2:StopInstances", "ec2:TerminateInstances"} {
			if got := policy.Allows(onTagged(action, arn("ec2", "instance/i-0abc"), c.tags)); got != c.want {
				t.Errorf("with names %q, %s on %v: %t, want %t", c.names, action, c.tags, got, c.want)
			}
		}
	}
}

func TestIAMSparesAFileSystemThatHasNotOptedIn(t *testing.T) {
	const owner, data, keep = "sexton:owned-by", "sexton:delete-data", "sexton:keep"
	for _, c := range []struct {
		clusters           string
		tags               parameters
		mountTargets, data bool
	}{
		{"off", nil, false, false},
		{"off", parameters{data: "true"}, false, false},
		{"off", parameters{owner: "i-0abc"}, true, false},
		{"off", parameters{owner: "i-0abc", data: "false"}, true, false},
		{"off", parameters{owner: "i-0abc", data: "True"}, true, true},
		{"off", parameters{owner: "i-0abc", data: "true", keep: ""}, false, false},
		{"dependents", nil, true, false},
		{"dependents", parameters{data: "true"}, true, true},
		{"all", nil, true, true},
		{"all", parameters{keep: ""}, false, false},
	} {
		policy := load(t, parameters{"EfsMode": "enforce", "EfsClusters": c.clusters}).Roles["ClearEfsRole"].Policy()
		for action, want := range map[string]bool{"DeleteMountTarget": c.mountTargets, "DeleteFileSystem": c.data} {
			if got := policy.Allows(onTagged("elasticfilesystem:"+action, arn("elasticfilesystem", "file-system/fs-0abc"),
				c.tags)); got != want {
				t.Errorf("with clusters %s, %s on %v: %t, want %t", c.clusters, action, c.tags, got, want)
			}
		}
		if !policy.Allows(onTagged("elasticfilesystem:DeleteAccessPoint",
			arn("elasticfilesystem", "access-point/fsap-0abc"), nil)) {
			t.Errorf("with clusters %s, an untagged access point cannot be deleted", c.clusters)
		}
	}
}

func TestTheChefRoleReadsItsSecretHoweverItIsNamedAndNoOther(t *testing.T) {
	partial := arn("secretsmanager", "secret:sexton/chef")
	full := partial + "-AbCdEf"
	for _, setting := range []string{"sexton/chef", partial, full} {
		policy := load(t, parameters{"ChefSecret": setting}).Roles["DeregisterChefRole"].Policy()
		for secret, want := range map[string]bool{full: true, partial + "-admin-AbCdEf": false} {
			if got := policy.Allows(samtemplate.Request{Action: "secretsmanager:GetSecretValue",
				Resource: secret}); got != want {
				t.Errorf("with ChefSecret=%s, may read %s: %t, want %t", setting, secret, got, want)
			}
		}
	}
}

func TestTheChefRoleUsesItsKeyOnlyThroughSecretsManager(t *testing.T) {
	key := arn("kms", "key/1234abcd")
	policy := load(t, parameters{"ChefSecretKey": key}).Roles["DeregisterChefRole"].Policy()
	for service, want := range map[string]bool{"secretsmanager": true, "s3": false} {
		got := policy.Allows(samtemplate.Request{
			Action: "kms:Decrypt", Resource: key, Context: parameters{"kms:ViaService": service + ".us-east-1.amazonaws.com"},
		})
		if got != want {
			t.Errorf("may decrypt through %s: %t, want %t", service, got, want)
		}
	}
}

func TestWhatCannotBeEvaluatedIsRefusedRatherThanMisread(t *testing.T) {
	if yaml.Unmarshal([]byte(`{"Statement": [{"Condition": {"StringNotLike": {"a": "b"}}}]}`),
		new(samtemplate.Policy)) == nil {
		t.Error("an unknown condition operator was read")
	}
	if yaml.Unmarshal([]byte(`{"source": [{"prefix": "aws."}]}`), new(samtemplate.Pattern)) == nil {
		t.Error("a pattern with an operator was read")
	}
}
