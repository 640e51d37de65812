package fakeevents

import (
	"encoding/json"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// Event is EventBridge's envelope. Change a field to forge a late or foreign event.
type Event struct {
	Version    string          `json:"version"`
	ID         string          `json:"id"`
	DetailType string          `json:"detail-type"`
	Source     string          `json:"source"`
	Account    string          `json:"account"`
	Time       time.Time       `json:"time"`
	Region     string          `json:"region"`
	Resources  []string        `json:"resources"`
	Detail     json.RawMessage `json:"detail"`
}

// JSON returns the event as a target receives it. It panics if Detail is not JSON.
func (e Event) JSON() []byte {
	e.Time = e.Time.UTC().Truncate(time.Second)
	return mustMarshal(e)
}

// String returns the event as the body of a message.
func (e Event) String() string { return string(e.JSON()) }

// InstanceState returns an EC2 Instance State-change Notification dated now.
func (m *Model) InstanceState(instanceID, state string) Event {
	detail := mustMarshal(map[string]string{"instance-id": instanceID, "state": state})
	return m.event("aws.ec2", "EC2 Instance State-change Notification", detail, m.ids.ARN("ec2", "instance/"+instanceID))
}

// ImageState returns an EC2 AMI State Change dated now. An image's ARN has no account.
func (m *Model) ImageState(imageID, state string) Event {
	e := m.event("aws.ec2", "EC2 AMI State Change", nil, "arn:aws:ec2:"+m.ids.Region+"::image/"+imageID)
	detail := map[string]string{"RequestId": e.ID, "ImageId": imageID, "State": state, "ErrorMessage": ""}
	if state == "failed" {
		detail["ErrorMessage"] = "The image could not be created"
	}
	e.Detail = mustMarshal(detail)
	return e
}

// Scheduled returns a Scheduled Event dated now.
func (m *Model) Scheduled() Event {
	return m.event("aws.events", "Scheduled Event", json.RawMessage("{}"), m.ids.ARN("events", "rule/sweep"))
}

func (m *Model) event(source, detailType string, detail json.RawMessage, resources ...string) Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.issued++
	return Event{
		Version: "0", ID: ids.UUID(m.issued), DetailType: detailType, Source: source,
		Account: m.ids.Account, Time: m.now(), Region: m.ids.Region,
		Resources: append([]string{}, resources...), Detail: detail,
	}
}

func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic("fakeevents: " + err.Error())
	}
	return data
}
