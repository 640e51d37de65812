package event

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

// messageVersion is the format of work messages. They lie in dead-letter
// queues and files across upgrades, so every version ever written must be read.
const messageVersion = 1

type message struct {
	Version  int              `json:"sexton"`
	Function cleanup.Function `json:"function"`
	cleanup.Scope
	Work cleanup.Work `json:"work"`
}

// Encode writes work as a message for this address.
func (a Address) Encode(work cleanup.Work) string {
	return message{Version: messageVersion, Function: a.Function, Scope: a.Scope, Work: work}.encode()
}

func (m message) encode() string {
	body, _ := json.Marshal(m)
	return string(body)
}

// decode also reads the times of a message that was saved to a file and rewritten there.
func decode(body []byte) (message, error) {
	var m struct {
		message
		Work struct {
			cleanup.Work
			EventTime cleanup.Time `json:"eventTime"`
			Received  cleanup.Time `json:"received"`
			GivenUp   cleanup.Time `json:"givenUp"`
		} `json:"work"`
	}
	err := json.Unmarshal(body, &m)
	m.message.Work = m.Work.Work
	m.message.Work.EventTime, m.message.Work.Received = m.Work.EventTime.Time, m.Work.Received.Time
	m.message.Work.GivenUp = m.Work.GivenUp.Time
	return m.message, plain(err)
}

func (a Address) parseWork(version int, body []byte) (cleanup.Work, error) {
	if version != messageVersion {
		return cleanup.Work{}, cleanup.Permanent(cleanup.UnreadableEvent,
			"the message has format %d, and this release reads %d: upgrade, then replay it", version, messageVersion)
	}
	m, err := decode(body)
	if err != nil {
		return cleanup.Work{}, cleanup.Permanent(cleanup.UnreadableEvent, "the message is unreadable: %w", err)
	}
	work := m.Work
	if work.Ref != a.sweepRef() {
		if err := a.validate(work.Ref); err != nil {
			return cleanup.Work{}, err
		}
	}
	switch {
	case work.Instance != "" && !cleanup.ValidInstanceID(work.Instance):
		return cleanup.Work{}, cleanup.Permanent(cleanup.MalformedID, "%.80q is not a valid instance ID", work.Instance)
	case m.Function != a.Function:
		return work, cleanup.Permanent(cleanup.UnknownEvent,
			"%s does not take a %s meant for %.40q", a.Function, work.Kind, m.Function)
	case work.Origin != cleanup.FromEvent && work.Origin != cleanup.FromSweep:
		return work, cleanup.Permanent(cleanup.UnreadableEvent, "the message has the unknown origin %.40q", work.Origin)
	}
	return work, a.owns(m.Account, m.Region)
}

// Renew gives a dead-lettered body a new deadline and keeps its evidence. Any
// body but a work message of a known format is returned as it is.
func Renew(body string) string {
	if !strings.Contains(body, `"sexton"`) {
		return body // without the cost of a parse
	}
	m, err := decode([]byte(body))
	if err != nil || m.Version != messageVersion {
		return body
	}
	m.Work.Received, m.Work.Until = time.Time{}, time.Time{}
	return m.encode()
}
