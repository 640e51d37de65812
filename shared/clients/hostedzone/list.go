package hostedzone

import (
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// All lists an account's zones. They lack their VPCs, which Describe gives.
func All(ctx context.Context, api *route53.Client, account string) (zones []Zone, err error) {
	pages := route53.NewListHostedZonesPaginator(api, nil)
	err = awsapi.EachPage(ctx, pages, "the hosted zones of "+account, func(page *route53.ListHostedZonesOutput) {
		for _, listed := range page.HostedZones {
			zones = append(zones, Zone{
				ID: path.Base(aws.ToString(listed.Id)), Account: account, API: api, Name: Tidy(aws.ToString(listed.Name)),
				Private: listed.Config != nil && listed.Config.PrivateZone,
			})
		}
	})
	return zones, err
}

// Named returns the sets that have a name, of every type.
func (z Zone) Named(ctx context.Context, name string) ([]Set, error) {
	return z.setsFrom(ctx, name, func(next string) bool { return next == name })
}

// Under returns the sets that have a name, or any name below it.
func (z Zone) Under(ctx context.Context, name string) ([]Set, error) {
	return z.setsFrom(ctx, name, func(next string) bool { return strings.HasSuffix("."+next, "."+name) })
}

// setsFrom lists from a name onwards, up to the first name that is not wanted.
func (z Zone) setsFrom(ctx context.Context, name string, wanted func(name string) bool) (sets []Set, err error) {
	from := route53.ListResourceRecordSetsInput{StartRecordName: startName(name), MaxItems: aws.Int32(pageSize)}
	err = z.walk(ctx, from, func(set Set) bool {
		more := wanted(KeyOf(set).Name)
		if more {
			sets = append(sets, set)
		}
		return more
	})
	return sets, err
}
