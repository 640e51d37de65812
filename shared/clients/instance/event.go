package instance

import (
	"encoding/json"

	"github.com/sexton/sexton/shared/cleanup"
)

// Entering is the trigger of an instance that enters one of the states.
func Entering(states ...State) cleanup.Trigger {
	trigger := cleanup.Trigger{
		Source: "aws.ec2", DetailType: "EC2 Instance State-change Notification", StateKey: "state",
		Known: []string{"pending", "running", "stopping", "stopped", "shutting-down", "terminated"},
		Parse: parseChange,
	}
	for _, state := range states {
		trigger.States = append(trigger.States, string(state))
	}
	return trigger
}

func parseChange(detail json.RawMessage) (cleanup.Ref, string, error) {
	var change struct {
		ID    string `json:"instance-id"`
		State string `json:"state"`
	}
	err := json.Unmarshal(detail, &change)
	return cleanup.Ref{Kind: cleanup.Instance, ID: change.ID}, change.State, err
}
