package attachments

import (
	"slices"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/attachment"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	// Function is the logical ID of the cleaner's function.
	Function cleanup.Function = "ClearAttachments"
	// Tag marks a volume or an interface that goes with its last instance, when its value is "true".
	Tag = "sexton:with-instance"
	// SnapshotTag is on each snapshot that the cleaner takes, and names the volume.
	SnapshotTag = "sexton:snapshot-of"
	// TakeSnapshot is the step that comes before a volume's delete.
	TakeSnapshot cleanup.Action = "snapshot"
)

// The cleaner's own reasons.
const (
	Attached        cleanup.Reason = "attached"
	Managed         cleanup.Reason = "managed"
	GroupExists     cleanup.Reason = "group-exists"
	AttachedLater   cleanup.Reason = "attached-later"
	Referenced      cleanup.Reason = "referenced"
	PutBackByHand   cleanup.Reason = "restored"
	SnapshotPending cleanup.Reason = "snapshot-pending"
	SnapshotFailed  cleanup.Reason = "snapshot-failed"
	SnapshotExpired cleanup.Reason = "snapshot-expired"
	// Idle is a scan's reason for an Elastic IP that serves nothing.
	Idle cleanup.Reason = "idle"
)

var (
	modeSetting = cleanup.OptInModeSetting("AttachmentsMode",
		"deletes dead instances' volumes and network interfaces that have "+Tag+"=true")
	graceSetting = cleanup.Setting{
		Variable: "SEXTON_ATTACHMENTS_GRACE", Parameter: "AttachmentsGrace", Default: "72h", Format: cleanup.Duration(),
		Help: "How long a volume or interface must stay detached after its last instance's end.",
	}
	snapshotDaysSetting = cleanup.Setting{
		Variable: "SEXTON_ATTACHMENTS_SNAPSHOT_DAYS", Parameter: "AttachmentsSnapshotDays", Default: "30",
		Format: cleanup.Matching(`^[1-9][0-9]{0,3}$`, "a number of days from 1 to 9999"),
		Help:   "Days to keep a deleted volume's snapshot, from which restore makes it again.",
	}
	perHourSetting = cleanup.PerHourSetting("Attachments", "100", "volumes, interfaces and snapshots to touch")
)

// Spec describes the cleaner.
var Spec = cleanup.Spec{
	Function:    Function,
	Title:       "Volumes and interfaces",
	Summary:     "Deletes the marked volumes and network interfaces of terminated instances.",
	Folder:      "clear-attachments",
	Aliases:     []string{"attachments"},
	Triggers:    []cleanup.Trigger{instance.Entering(instance.Terminated)},
	Kinds:       slices.Concat([]cleanup.ResourceType{cleanup.Instances()}, attachment.Kinds),
	Actions:     []cleanup.Action{TakeSnapshot},
	Mode:        modeSetting,
	Settings:    []cleanup.Setting{graceSetting, snapshotDaysSetting, perHourSetting},
	NeedsRoster: true,
	Guards:      guards,
	Reasons: []cleanup.ReasonHelp{
		{
			Code: Referenced, Outcome: cleanup.Kept,
			Meaning: "Something names the interface or the snapshot, such as a route or an image.",
		},
		{Code: SnapshotExpired, Outcome: cleanup.Cleaned, Meaning: "The days for which it is kept have passed."},
	},
	Lambda: cleanup.Sizing{MemoryMB: 256, Timeout: 5 * time.Minute, Batch: 100, Window: 20 * time.Second},
	Rights: rights,
	New:    New,
}
