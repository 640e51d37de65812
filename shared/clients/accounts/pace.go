package accounts

import (
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/awsapi"
)

const (
	// EC2 allows an account 20 of each read a second in a region, in bursts of 100.
	ec2PerSecond, ec2Burst, ec2HomeBurst = 10, 50, 100
	// Organizations allows 5 or 8 of each listing a second, in bursts of 8 or 12.
	organizationsPerSecond, organizationsBurst = 4, 8
	// organizationsAttempts ride out the moment when several cold functions list the accounts at once.
	organizationsAttempts = 8
)

// PacedBy sets how calls are held to their rates. It must come before any other use of the directory.
// Without limiters, as in the CLI, the home is not paced.
func (d *Directory) PacedBy(limiters cleanup.Limiters) *Directory {
	d.limiters = limiters
	if limiters != nil {
		home := d.home.Copy()
		home.APIOptions = append(slices.Clone(home.APIOptions), d.pacingEachEC2Read())
		d.configs[d.cover.Home] = home
	}
	return d
}

// pacingEachEC2Read is for a function's own scope, where most events fall. It has a limiter for each
// read, as EC2 has, so only a long run of one is slowed. The hourly caps bound the writes.
func (d *Directory) pacingEachEC2Read() func(*middleware.Stack) error {
	var mu sync.Mutex
	limiters := map[string]cleanup.Limiter{}
	return awsapi.PaceByOperation(ec2.ServiceID, func(operation string) cleanup.Limiter {
		if !strings.HasPrefix(operation, "Describe") {
			return rate.NewLimiter(rate.Inf, 0)
		}
		mu.Lock()
		defer mu.Unlock()
		if limiters[operation] == nil {
			limiters[operation] = d.limiters.New(ec2PerSecond, ec2HomeBurst)
		}
		return limiters[operation]
	})
}

func (d *Directory) pacingEC2() func(*middleware.Stack) error {
	return awsapi.Pace(ec2.ServiceID, d.limiters.New(ec2PerSecond, ec2Burst))
}

// organizations returns a client for one listing of the organization.
func (d *Directory) organizations() *organizations.Client {
	pace := awsapi.Pace(organizations.ServiceID, d.limiters.New(organizationsPerSecond, organizationsBurst))
	return organizations.NewFromConfig(d.home, organizations.WithAPIOptions(pace), func(o *organizations.Options) {
		o.Retryer = awsapi.Retryer(organizationsAttempts)
	})
}
