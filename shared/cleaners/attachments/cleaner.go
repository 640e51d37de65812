// Package attachments deletes the marked volumes and network interfaces of instances that have ended. A volume
// goes only once its snapshot has completed, and that snapshot goes weeks later.
package attachments

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/sexton/sexton/shared/cleaners/proof/lifecycle"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/stretch"
	"github.com/sexton/sexton/shared/clients/apihistory"
	"github.com/sexton/sexton/shared/clients/attachment"
	"github.com/sexton/sexton/shared/clients/awsapi"
	"github.com/sexton/sexton/shared/clients/image"
	"github.com/sexton/sexton/shared/clients/instance"
	"github.com/sexton/sexton/shared/clients/launch"
)

const (
	day = 24 * time.Hour
	// planAge allows for a listing of the account's launch templates or images.
	planAge = time.Minute
	// parallel is how many calls are in flight in one scope.
	parallel = 8
)

// Images is the part of EC2 that says who uses a snapshot.
type Images interface {
	image.API
	image.SharingAPI
}

// Cleaner is the cleanup.Cleaner of one scope's volumes and interfaces.
type Cleaner struct {
	Client  attachment.Client
	Launch  launch.Client
	Images  Images
	History *apihistory.Client
	Lives   lifecycle.Reader
	Now     func() time.Time

	Grace time.Duration
	// SnapshotLife runs from a volume's delete to its snapshot's.
	SnapshotLife time.Duration
	PerHour      int

	stretches stretch.Store[position, []cleanup.Found]
}

// New returns the cleaner of a scope.
func New(env cleanup.Env) (cleanup.Capabilities, error) {
	api := ec2.NewFromConfig(env.AWS)
	c := &Cleaner{
		Client:  attachment.Client{Account: env.Account, EC2: api, CloudWatch: cloudwatch.NewFromConfig(env.AWS)},
		Launch:  launch.Client{EC2: api, AutoScaling: autoscaling.NewFromConfig(env.AWS), Parallel: parallel},
		Images:  api,
		History: apihistory.New(env.AWS, env.Limiters, env.Now),
		Lives:   lifecycle.Reader{Scope: env.Scope, EC2: api, Roster: true, Parallel: parallel},
		Now:     env.Now,

		Grace:        env.Settings.Duration(graceSetting),
		SnapshotLife: time.Duration(env.Settings.Count(snapshotDaysSetting)) * day,
		PerHour:      env.Settings.Count(perHourSetting),

		stretches: stretch.Store[position, []cleanup.Found]{Function: Function, Now: env.Now},
	}
	return cleanup.Capabilities{Cleaner: c, Restorer: c, Scan: c.Survey}, nil
}

// Limits implements cleanup.Cleaner.
func (c *Cleaner) Limits() cleanup.Limits {
	return cleanup.Limits{PerHour: c.PerHour, PlanAge: planAge, Parallel: c.Lives.Parallel}
}

// Apply implements cleanup.Cleaner.
func (c *Cleaner) Apply(ctx context.Context, _ cleanup.Facts, step cleanup.Step) error {
	if step.Action == TakeSnapshot {
		return c.takeSnapshot(ctx, step)
	}
	err := c.Client.Delete(ctx, step.Resource)
	if errors.Is(err, attachment.ErrLocked) {
		return &cleanup.Refusal{Reason: Referenced, Detail: err.Error()}
	}
	return err
}

// Check implements cleanup.Cleaner. It makes each kind of read, about things that do not exist.
func (c *Cleaner) Check(ctx context.Context) []cleanup.Health {
	const none = "-00000000000000000"
	_, volumesErr := c.Client.ByID(ctx, attachment.VolumeKind, []string{"vol" + none})
	_, interfacesErr := c.Client.ByID(ctx, attachment.InterfaceKind, []string{"eni" + none})
	_, routesErr := c.Client.RoutedTo(ctx, []string{"vpc" + none})
	_, snapshotsErr := c.Client.SnapshotsByID(ctx, "snap"+none)
	_, imagesErr := image.ByID(ctx, c.Images, []string{"ami" + none})
	_, sharingErr := image.SnapshotSharedWith(ctx, c.Images, "snap"+none)
	if awsapi.Is(sharingErr, "InvalidSnapshot.NotFound", "InvalidSnapshotID.Malformed") {
		sharingErr = nil
	}
	_, metricsErr := c.Client.AttachedSince(ctx, "vol"+none, c.Now().Add(-time.Hour), c.Now())
	_, historyErr := c.History.LastAttachment(ctx, "eni"+none, c.Now().Add(-time.Hour))
	_, templatesErr := c.Launch.References(ctx)
	_, groupsErr := c.Launch.Groups(ctx)
	return []cleanup.Health{
		instance.Check(ctx, c.Lives.EC2),
		cleanup.Reach("attachments", "EC2", "read volumes, interfaces and routes",
			cmp.Or(volumesErr, interfacesErr, routesErr)),
		cleanup.Reach("snapshots", "EC2", "see what uses a snapshot", cmp.Or(snapshotsErr, imagesErr, sharingErr)),
		cleanup.Reach("cloudwatch", "CloudWatch", "read a volume's metrics", metricsErr),
		cleanup.Reach("cloudtrail", "CloudTrail", "see who has had an interface", historyErr),
		cleanup.Reach("launchers", "Auto Scaling and EC2", "list groups, fleets and launch templates",
			cmp.Or(templatesErr, groupsErr)),
	}
}
