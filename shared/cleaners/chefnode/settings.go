package chefnode

import (
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
)

var (
	// SecretSetting names the secret that lists the organizations.
	SecretSetting    = cleanup.SecretSetting("Chef")
	secretKeySetting = cleanup.SecretKeySetting("Chef")
	nameTagSetting   = cleanup.Setting{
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
	subnetsSetting        = cleanup.SubnetsSetting("Chef")
	securityGroupsSetting = cleanup.SecurityGroupsSetting("Chef")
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
