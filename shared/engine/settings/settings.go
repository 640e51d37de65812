// Package settings reads the environment variables that configure a function.
package settings

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// Settings configure one function, and the CLI when it acts as that function.
type Settings struct {
	Mode          cleanup.Mode
	Account       string
	Region        string
	QueueURL      string
	DeadLetterURL string
	Table         string
	// PreviewOnly is set under `sam local invoke` with no endpoint, where the
	// credentials are real and the caller expects a test.
	PreviewOnly bool

	Builder Builder
	Chef    Chef
	EFS     EFS
}

// Builder configures TerminateBuilder.
type Builder struct {
	Names   []string
	Grace   time.Duration
	MaxAge  time.Duration
	PerHour int
}

// Chef configures DeregisterChef.
type Chef struct {
	Secret         string
	NameTag        string
	RunInterval    time.Duration
	AtShuttingDown bool
	SweepPerHour   int
}

// EFS configures ClearEfs.
type EFS struct {
	Grace      time.Duration
	FleetGrace time.Duration
	Clusters   Clusters
	PerHour    int
}

// Clusters says how much of what a Kubernetes cluster owns may be deleted.
type Clusters string

// The values of SEXTON_EFS_CLUSTERS.
const (
	ClustersOff        Clusters = "off"
	ClustersDependents Clusters = "dependents"
	ClustersAll        Clusters = "all"
)

var (
	accountShape = regexp.MustCompile(`^[0-9]{12}$`)
	queueShape   = regexp.MustCompile(`^https?://[^/\s]+/\S+$`)
	tableShape   = regexp.MustCompile(`^[A-Za-z0-9_.-]{3,}$`)
	secretShape  = regexp.MustCompile(`^[A-Za-z0-9/_+=.@:!-]+$`)
	tagKeyShape  = regexp.MustCompile(`^[^*?\\]+$`)
)

// Parse reads the settings, and names every one that is bad. An empty value
// means the default.
func Parse(getenv func(string) string) (Settings, error) {
	r := reader{getenv: getenv}
	s := Settings{
		Mode:        oneOf(&r, "SEXTON_MODE", cleanup.DryRun, cleanup.Enforce, cleanup.Off),
		Account:     r.matching("SEXTON_ACCOUNT", "", accountShape, "a 12-digit account ID"),
		Region:      r.text("AWS_REGION"),
		PreviewOnly: r.text("AWS_SAM_LOCAL") != "" && r.text("AWS_ENDPOINT_URL") == "",
		Builder: Builder{
			Names:   r.patterns("SEXTON_BUILDER_NAMES"),
			Grace:   r.duration("SEXTON_BUILDER_GRACE", 5*time.Minute),
			MaxAge:  r.positiveDuration("SEXTON_BUILDER_MAX_AGE", 24*time.Hour),
			PerHour: r.count("SEXTON_BUILDER_PER_HOUR", 100),
		},
		Chef: Chef{
			Secret:         r.secretID("SEXTON_CHEF_SECRET"),
			NameTag:        r.matching("SEXTON_CHEF_NAME_TAG", "sexton:chef-node", tagKeyShape, "a tag key"),
			RunInterval:    r.duration("SEXTON_CHEF_RUN_INTERVAL", 35*time.Minute),
			AtShuttingDown: oneOf(&r, "SEXTON_CHEF_AT", "terminated", "shutting-down") == "shutting-down",
			SweepPerHour:   r.count("SEXTON_CHEF_SWEEP_PER_HOUR", 2000),
		},
		EFS: EFS{
			Grace:      r.duration("SEXTON_EFS_GRACE", 10*time.Minute),
			FleetGrace: r.duration("SEXTON_EFS_FLEET_GRACE", 72*time.Hour),
			Clusters:   oneOf(&r, "SEXTON_EFS_CLUSTERS", ClustersOff, ClustersDependents, ClustersAll),
			PerHour:    r.count("SEXTON_EFS_PER_HOUR", 20),
		},
	}
	// With no env-vars file, SAM fills in logical IDs for the queues and the
	// table. A preview can do without all three.
	if !s.PreviewOnly || queueShape.MatchString(r.text("SEXTON_QUEUE_URL")) {
		s.QueueURL = r.matching("SEXTON_QUEUE_URL", "", queueShape, "a queue's URL")
		s.DeadLetterURL = r.matching("SEXTON_DLQ_URL", "", queueShape, "a queue's URL")
		s.Table = r.matching("SEXTON_TABLE", "", tableShape, "a table's name")
	}
	return s, errors.Join(r.errs...)
}

// Complete names the settings that the function cannot run without.
func (s Settings) Complete(function cleanup.Function) error {
	var errs []error
	need := func(name, value string) {
		if value == "" {
			errs = append(errs, fmt.Errorf("%s is not set", name))
		}
	}
	need("AWS_REGION", s.Region)
	need("SEXTON_ACCOUNT", s.Account)
	if !s.PreviewOnly {
		need("SEXTON_QUEUE_URL", s.QueueURL)
		need("SEXTON_DLQ_URL", s.DeadLetterURL)
		need("SEXTON_TABLE", s.Table)
	}
	if function == cleanup.DeregisterChef && s.Mode != cleanup.Off {
		need("SEXTON_CHEF_SECRET", s.Chef.Secret)
	}
	return errors.Join(errs...)
}
