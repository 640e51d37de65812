package instance

import (
	"context"

	"github.com/sexton/sexton/shared/cleanup"
)

// NoID is well-formed and names no instance, so a health check that asks for it reads nothing.
const NoID = "i-00000000000000000"

// Check is the health check of a cleaner that asks EC2 about instances.
func Check(ctx context.Context, api API) cleanup.Health {
	_, err := ByID(ctx, api, []string{NoID})
	return cleanup.Reach("ec2", "EC2", "describe instances", err)
}
