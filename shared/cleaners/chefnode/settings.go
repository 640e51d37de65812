package chefnode

import (
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
)

var (
	// SecretSetting names the secret that lists the organizations.
	SecretSetting = cleanup.Setting{
		Variable: "SEXTON_CHEF_SECRET", Parameter: "ChefSecret", Format: cleanup.SecretID(), Required: true,
		Help: "Name or ARN of the Secrets Manager secret, in this region, that holds the Chef credentials. " +
			"Leave it empty to deploy without the Chef function.",
	}
	secretKeySetting = cleanup.Setting{
		Parameter: "ChefSecretKey",
		Format: cleanup.Matching(`^$|^arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:key/[a-z0-9-]+$`,
			"a KMS key's ARN, not an alias"),
		Help: "ARN of the KMS key that encrypts the secret, unless it is Secrets Manager's default key.",
	}
	nameTagSetting = cleanup.Setting{
		Variable: "SEXTON_CHEF_NAME_TAG", Parameter: "ChefNameTag", Default: "sexton:chef-node",
		Format: cleanup.Format{
			Pattern: `^[A-Za-z0-9+=._:/@-]([A-Za-z0-9+=._:/@ -]{0,126}[A-Za-z0-9+=._:/@-])?$`,
			Want:    "a tag key",
			Read:    cleanup.Shaped(`^[^*?\\]+$`, "a tag key"),
		},
		Help: "Instance tag that gives a node's name.",
	}
	runIntervalSetting = cleanup.Setting{
		Variable: "SEXTON_CHEF_RUN_INTERVAL", Parameter: "ChefRunInterval", Default: "35m", Format: cleanup.Duration(),
		Help: "Longest time that a live node takes to check in again: its interval, splay and run.",
	}
	atSetting = cleanup.Setting{
		Variable: "SEXTON_CHEF_AT", Parameter: "ChefAt", Default: string(instance.Terminated),
		Format: cleanup.OneOf(instance.Terminated, instance.ShuttingDown),
		Help:   "shutting-down frees a fixed node name before its replacement boots.",
	}
	sweepPerHourSetting = cleanup.Setting{
		Variable: "SEXTON_CHEF_SWEEP_PER_HOUR", Parameter: "ChefSweepPerHour", Default: "2000", Format: cleanup.Count(),
		Help: "Most nodes to delete in an hour with no termination event.",
	}
	subnetsSetting = cleanup.Setting{
		Parameter: "ChefSubnets",
		Format:    cleanup.Matching(`^$|^subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*$`, "subnet IDs separated by commas"),
		Help: "Comma-separated subnets from which to reach a private Chef server. " +
			"They need NAT, or interface endpoints for ec2, sqs, secretsmanager and events " +
			"and a gateway endpoint for dynamodb.",
	}
	securityGroupsSetting = cleanup.Setting{
		Parameter: "ChefSecurityGroups",
		Format:    cleanup.Matching(`^$|^sg-[0-9a-f]+(,sg-[0-9a-f]+)*$`, "security group IDs separated by commas"),
		Help:      "Comma-separated security groups for the Chef function. Required with ChefSubnets.",
	}
)

// Settings configure the cleaner.
type Settings struct {
	Secret         string
	NameTag        string
	RunInterval    time.Duration
	AtShuttingDown bool
	SweepPerHour   int
}

// ReadSettings gives each setting its value or its default.
func ReadSettings(v cleanup.Values) Settings {
	return Settings{
		Secret:         v.Text(SecretSetting),
		NameTag:        v.Text(nameTagSetting),
		RunInterval:    v.Duration(runIntervalSetting),
		AtShuttingDown: v.Text(atSetting) == string(instance.ShuttingDown),
		SweepPerHour:   v.Count(sweepPerHourSetting),
	}
}
