package instance

import (
	"encoding/json"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
)

// Entering is the trigger of an instance that enters one of the states.
func Entering(states ...State) cleanup.Trigger {
	return cleanup.Trigger{
		Source: "aws.ec2", DetailType: "EC2 Instance State-change Notification", StateKey: "state",
		Known:  []string{"pending", "running", "stopping", "stopped", "shutting-down", "terminated"},
		States: lists.Map(states, func(s State) string { return string(s) }),
		Parse:  parseChange,
	}
}

func parseChange(detail json.RawMessage) (cleanup.Ref, string, error) {
	var change struct {
		ID    string `json:"instance-id"`
		State string `json:"state"`
	}
	err := json.Unmarshal(detail, &change)
	return cleanup.Ref{Kind: cleanup.Instance, ID: change.ID}, change.State, err
}
