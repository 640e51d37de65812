package consul

import (
	"time"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/consulapi"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Function is the logical ID of the cleaner's function.
const Function cleanup.Function = "DeregisterConsul"

// The cleaner's own reasons.
const (
	IsServer  cleanup.Reason = "consul-server"
	NodeAlive cleanup.Reason = "node-alive"
)

var (
	// SecretSetting names the secret that lists the servers.
	SecretSetting = cleanup.Setting{
		Variable: "SEXTON_CONSUL_SECRET", Parameter: "ConsulSecret", Format: cleanup.SecretID(), Required: true,
		Help: "Name or ARN of the Secrets Manager secret, in this region, that holds the Consul credentials. " +
			"Leave it empty to deploy without the Consul function.",
	}
	secretKeySetting = cleanup.SecretKeySetting("Consul")
	perHourSetting   = cleanup.Setting{
		Variable: "SEXTON_CONSUL_PER_HOUR", Parameter: "ConsulPerHour", Default: "500", Format: cleanup.Count(),
		Help: "Most Consul nodes to remove in an hour.",
	}
)

// Spec describes the cleaner.
var Spec = cleanup.Spec{
	Function:    Function,
	Title:       "Consul",
	Summary:     "Removes the Consul nodes of terminated instances.",
	Folder:      "deregister-consul",
	Aliases:     []string{"consul"},
	Triggers:    []cleanup.Trigger{instance.Entering(instance.Terminated)},
	Kinds:       []cleanup.ResourceType{cleanup.Instances(), consulapi.Nodes},
	Mode:        cleanup.ModeSetting("ConsulMode", "removes nodes"),
	Settings:    []cleanup.Setting{SecretSetting, secretKeySetting, perHourSetting},
	NeedsRoster: true,
	Guards: registry.Guards(
		cleanup.Guard{Name: "not-server", Rule: "It is no Consul server."},
		cleanup.Guard{
			Name: "tied",
			Rule: "Its name or `instance-id` meta holds the ID; or its name and its address were both the instance's, " +
				"and no later instance has held the address. With no agent, nothing may hold it now.",
		},
		cleanup.Guard{Name: "not-alive", Rule: "Neither gossip nor consul-esm finds it alive."},
		cleanup.Guard{Name: "same-agent", Rule: "The agent of that name, if there is one, has the node's ID."},
	),
	Reasons: registry.Reasons(
		cleanup.ReasonHelp{Code: IsServer, Outcome: cleanup.Kept, Meaning: "It is a Consul server."},
		cleanup.ReasonHelp{Code: NodeAlive, Outcome: cleanup.Kept, Meaning: "Consul finds the node alive."},
		cleanup.ReasonHelp{
			Code: consulapi.BlindToken, Outcome: cleanup.Failed, Meaning: "The Consul token cannot see every node and service.",
			Advice: "Give the token the rights that `sexton doctor` names, then replay.",
		},
	),
	Rights: cleanup.Rights{
		Read: []cleanup.Statement{
			cleanup.Allow("ec2:DescribeAddresses", "ec2:DescribeInstances", "ec2:DescribeNetworkInterfaces"),
		},
		Secrets:  []cleanup.Secret{{ID: SecretSetting, Key: secretKeySetting}},
		Operator: []cleanup.Statement{cleanup.EditSecret("Consul")},
	},
	Lambda: cleanup.Sizing{
		MemoryMB: 1024, Timeout: 2 * time.Minute, Batch: 100, Window: 5 * time.Second,
		Subnets: cleanup.SubnetsSetting("Consul"), SecurityGroups: cleanup.SecurityGroupsSetting("Consul"),
	},
	New: New,
}
