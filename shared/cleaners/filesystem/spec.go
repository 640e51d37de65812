package filesystem

import (
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Function is the logical ID of the cleaner's function.
const Function cleanup.Function = "ClearEfs"

// The kinds of EFS resource.
const (
	FileSystem  cleanup.Kind = "file-system"
	AccessPoint cleanup.Kind = "access-point"
	MountTarget cleanup.Kind = "mount-target"
)

// Spec describes the cleaner.
var Spec = cleanup.Spec{
	Function: Function,
	Title:    "EFS",
	Summary:  "Clears the EFS dependents of terminated instances.",
	Folder:   "clear-efs",
	Aliases:  []string{"efs"},
	Triggers: []cleanup.Trigger{instance.Entering(instance.Terminated)},
	Kinds: []cleanup.ResourceType{
		cleanup.Instances(),
		cleanup.AWSType(FileSystem, "file system", "fs", efsDigits),
		cleanup.AWSType(AccessPoint, "access point", "fsap", efsDigits),
	},
	Mode:     cleanup.ModeSetting("EfsMode", "deletes EFS dependents"),
	Settings: []cleanup.Setting{graceSetting, fleetGraceSetting, clustersSetting, clusterNamesSetting, perHourSetting},
	Guards:   guards,
	Reasons:  reasons,
	Rights:   rights,
	Lambda:   cleanup.Sizing{MemoryMB: 256, Timeout: timeout, Batch: 500, Window: 20 * time.Second},
	New:      New,
}

func efsDigits(n int) bool { return n >= 8 && n <= 40 }
