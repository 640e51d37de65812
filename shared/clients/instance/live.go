package instance

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Live lists every instance that runs or could run again.
func Live(ctx context.Context, api API) ([]Instance, error) {
	return matching(ctx, api, "instance-state-name", []string{"pending", "running", "stopping", "stopped"})
}

// EachListed visits every instance that EC2 lists, the lately terminated included, a page at a time.
func EachListed(ctx context.Context, api API, visit func(Instance)) error {
	states := unterminated()
	states.Values = append(states.Values, string(Terminated))
	return each(ctx, api, []types.Filter{states}, pageSize, func(inst Instance) bool {
		visit(inst)
		return true
	})
}
