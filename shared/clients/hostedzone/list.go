package hostedzone

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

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

// pageStart is a page's token, as JSON. It names a set, so it does not expire, and holds if that set is deleted.
type pageStart struct {
	Name       *string      `json:"name"`
	Type       types.RRType `json:"type"`
	Identifier *string      `json:"identifier,omitempty"`
}

// EachPage visits the zone's pages for as long as more are wanted. The first has no token, and the last no next.
func (z Zone) EachPage(ctx context.Context, token string, visit func(sets []Set, next string) (more bool)) error {
	var start pageStart
	if token != "" {
		if err := json.Unmarshal([]byte(token), &start); err != nil {
			return fmt.Errorf("go on listing the zone %s: %w", z.ID, err)
		}
	}
	from := route53.ListResourceRecordSetsInput{
		StartRecordName: start.Name, StartRecordType: start.Type, StartRecordIdentifier: start.Identifier,
		MaxItems: aws.Int32(pageSize),
	}
	return z.walkPages(ctx, from, func(page *route53.ListResourceRecordSetsOutput) bool {
		var next []byte
		if page.IsTruncated {
			following := pageStart{page.NextRecordName, page.NextRecordType, page.NextRecordIdentifier}
			next, _ = json.Marshal(following) // plain data
		}
		return visit(page.ResourceRecordSets, string(next))
	})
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
