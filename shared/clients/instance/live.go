package instance

import "context"

// Live lists every instance that runs or could run again.
func Live(ctx context.Context, api API) ([]Instance, error) {
	return matching(ctx, api, "instance-state-name", []string{"pending", "running", "stopping", "stopped"})
}
