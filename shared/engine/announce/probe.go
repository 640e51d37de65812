package announce

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/sexton/sexton/shared/clients/awsapi"
)

// Probe finds out whether an event could be published, and publishes none. EventBridge has
// no dry run, but it authorizes a call before it refuses an entry whose detail is not JSON.
func (p *Publisher) Probe(ctx context.Context) error {
	probe := entry("Sexton Probe", []byte("not JSON"))
	out, err := p.API.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{probe}})
	if err != nil {
		return awsapi.Wrap(err, "publish an event")
	}
	for _, entry := range out.Entries {
		if code := aws.ToString(entry.ErrorCode); code != "" && code != "MalformedDetail" {
			return fmt.Errorf("publish an event: PutEvents answered %s: %s", code, aws.ToString(entry.ErrorMessage))
		}
	}
	return nil
}
