package alarms

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
)

const (
	// Function is the logical ID of the cleaner's function.
	Function cleanup.Function = "ClearAlarms"
	// Kind is the kind of a metric alarm.
	Kind cleanup.Kind = "alarm"
)

// The cleaner's own reasons.
const (
	OtherMetrics  cleanup.Reason = "other-metrics"
	InStack       cleanup.Reason = "in-stack"
	InComposite   cleanup.Reason = "in-composite"
	InHealthCheck cleanup.Reason = "in-health-check"
	HasData       cleanup.Reason = "has-data"
)

var (
	modeSetting  = cleanup.OptInModeSetting("AlarmsMode", "deletes dead instances' alarms")
	graceSetting = cleanup.Setting{
		Variable: "SEXTON_ALARMS_GRACE", Parameter: "AlarmsGrace", Default: "1h", Format: cleanup.Duration(),
		Help: "Time from an instance's end to the delete, in which an alarm can still page for an accident.",
	}
	perHourSetting = cleanup.PerHourSetting("Alarms", "500", "alarms to delete")

	anyAlarm = cleanup.ARN{Service: "cloudwatch", Resource: "alarm:*"}
	reads    = []cleanup.Statement{
		cleanup.Allow(
			"cloudformation:DescribeStackResources", "cloudwatch:DescribeAlarms", "cloudwatch:GetMetricData",
			"cloudwatch:ListTagsForResource", "ec2:DescribeInstances", "route53:ListHealthChecks",
		),
	}
)

// Spec describes the cleaner.
var Spec = registry.Describe("It has no `sexton:keep`.", cleanup.Spec{
	Function: Function,
	Title:    "Alarms",
	Summary:  "Deletes the CloudWatch alarms of terminated instances.",
	Folder:   "clear-alarms",
	Aliases:  []string{"alarms"},
	Kinds:    []cleanup.ResourceType{{Kind: Kind, Noun: "alarm", Valid: validName}},
	Mode:     modeSetting,
	Settings: []cleanup.Setting{graceSetting, perHourSetting},
	Guards:   guards,
	Lambda:   cleanup.Sizing{MemoryMB: 512, Timeout: 10 * time.Minute, Batch: 100, Window: 20 * time.Second},
	Rights: cleanup.Rights{
		Read: reads,
		Enforce: []cleanup.Statement{
			{Sid: "RunDeletesAlarms", Actions: []string{"cloudwatch:DeleteAlarms"}, On: anyAlarm},
			cleanup.DenyKept("KeptAlarmsStay", "cloudwatch:DeleteAlarms"),
		},
		Operator: []cleanup.Statement{{
			Sid: "RestoreAlarms", Actions: []string{"cloudwatch:PutMetricAlarm", "cloudwatch:TagResource"}, On: anyAlarm,
			When: cleanup.Is(modeSetting, cleanup.Enforce),
		}},
	},
	New: New,
})

// validName follows CloudWatch, which refuses only ASCII's control codes.
func validName(name string) bool {
	const maxName = 255
	refused := func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsControl(r) }
	return name != "" && utf8.RuneCountInString(name) <= maxName && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, refused)
}
