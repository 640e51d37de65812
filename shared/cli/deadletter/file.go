package deadletter

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/engine/event"
)

// Save writes letters to a new file as JSON Lines, and returns once they are on the disk.
func Save(path string, letters []Letter) error {
	//nolint:gosec // the operator chooses the file
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	lines := bufio.NewWriter(file)
	for _, l := range letters {
		err = cmp.Or(err, json.NewEncoder(lines).Encode(l))
	}
	return errors.Join(err, lines.Flush(), file.Sync(), file.Close())
}

// A Loader reads a file that Save wrote, or events and messages saved from AWS.
type Loader struct {
	// Catalog has the functions that a saved letter may name.
	Catalog cleanup.Catalog
	// Addresses each get a letter for every event that they take.
	Addresses []event.Address
	// Admit is set in a hub, whose functions take events from each scope that it passes.
	Admit func(cleanup.Scope) error
	// Found is given each letter as it is read.
	Found func(Letter) error

	// Skipped counts the events that call for no work, by state.
	Skipped map[string]int
	entries int
}

// Load stops at the first entry that it cannot use.
func (r *Loader) Load(text io.Reader) error {
	r.Skipped = map[string]int{}
	for item, err := range textfile.Stream(text, "Messages", "Records", "Events", "Letters") {
		if err != nil {
			return err
		}
		if err := r.load(item.Value); err != nil {
			return fmt.Errorf("line %d, entry %d: %w", item.Line, r.entries, err)
		}
	}
	return nil
}

// entry has the keys of everything that can hold an event in a file. Go matches
// them in any case, so Body serves the AWS CLI, Lambda and Save.
type entry struct {
	Body *string
	// Message is from SNS or CloudWatch Logs, and SNS is Lambda's wrapper of the former.
	Message *string
	SNS     struct{ Message *string }
	// Messages is from `aws sqs receive-message`, Records from Lambda, Events from
	// `aws logs filter-log-events`, and Letters from `sexton dlq list --json`.
	Messages, Records, Events, Letters []json.RawMessage

	Sender            Sender
	MessageID         string
	MessageAttributes map[string]struct{ StringValue string }
}

func (r *Loader) load(value json.RawMessage) error {
	var e entry
	_ = json.Unmarshal(value, &e) // whatever is not an entry fails in route, which says why
	if e.Messages != nil || e.Records != nil || e.Events != nil || e.Letters != nil {
		for _, inner := range slices.Concat(e.Messages, e.Records, e.Events, e.Letters) {
			if err := r.load(inner); err != nil {
				return err
			}
		}
		return nil
	}
	r.entries++
	if e.Body != nil && e.Sender != "" {
		return r.loadSaved(value)
	}
	attributes := map[string]string{}
	for name, attribute := range e.MessageAttributes {
		attributes[name] = attribute.StringValue
	}
	body := e.unwrap(value)
	return r.route(e.MessageID, body, attributes, event.ScopeOf([]byte(Letter{Body: body}.work())))
}

// unwrap takes off each envelope: a queue may hold a notification that holds the event.
func (e entry) unwrap(value []byte) string {
	inner := cmp.Or(e.Body, e.Message, e.SNS.Message)
	// A JSON string holds a body, as from `--query Messages[].Body`.
	if inner == nil && len(value) > 0 && value[0] == '"' {
		_ = json.Unmarshal(value, &inner)
	}
	if inner == nil {
		return string(value)
	}
	var next entry
	_ = json.Unmarshal([]byte(*inner), &next) // as in load
	return next.unwrap([]byte(*inner))
}

// loadSaved does not judge the body, so that whatever was dropped can be put back.
func (r *Loader) loadSaved(value json.RawMessage) error {
	var saved struct {
		Letter
		Sent    cleanup.Time `json:"sent"`
		Expires cleanup.Time `json:"expires"`
		Status  float64      `json:"status"`
	}
	err := json.Unmarshal(value, &saved)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("its %s cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "Letter."), wrong.Value)
	}
	l := saved.Letter
	l.Sent, l.Expires, l.Status = saved.Sent.Time, saved.Expires.Time, int(saved.Status)
	spec, known := r.Catalog.Named(string(l.Function))
	switch {
	case err != nil:
		return err
	case l.Function == Forward:
		return r.route(l.ID, l.Body, nil, l.Scope)
	case !known:
		return fmt.Errorf("%.40q is not one of Sexton's functions", l.Function)
	case l.Body == "":
		return errors.New("its body is empty")
	}
	l.Function = spec.Function
	return r.Found(l)
}

func (r *Loader) route(id, body string, attributes map[string]string, from cleanup.Scope) error {
	inHub := r.Admit != nil && from.Plausible()
	if inHub {
		if err := r.Admit(from); err != nil {
			return err
		}
	}
	var problem, notTaken error
	taken, ignored := false, ""
	for _, address := range r.Addresses {
		if inHub {
			address.Scope = from
		}
		l, e, err := read(address, body, attributes)
		if l.ID = id; l.Sender == RedrivePolicy {
			l.Sender, l.Reason, l.Detail = "", "", "" // a plain event, which nothing says has failed
		}
		switch {
		case err != nil && cleanup.Classify(err).Reason == cleanup.UnknownEvent:
			notTaken = err
		case err != nil:
			problem = err
		case e.Check:
			problem = errors.New("a health check is not work")
		case e.Ignored != "":
			ignored = e.Ignored
		default:
			if err := r.Found(l); err != nil {
				return err
			}
			taken = true
		}
	}
	switch {
	case taken:
		return nil
	case ignored != "":
		r.Skipped[ignored]++
		return nil
	case problem == nil && notTaken != nil:
		return fmt.Errorf(
			"%w\nThe types that can be replayed are %s.\nFor a resource that another event names, use `sexton run ID`",
			notTaken, r.types())
	}
	return cmp.Or(problem, errors.New("there is no function to take it"))
}

func (r *Loader) types() string {
	var types []string
	for _, address := range r.Addresses {
		for _, trigger := range address.Triggers {
			types = append(types, fmt.Sprintf("%q", trigger.DetailType))
		}
	}
	slices.Sort(types)
	return strings.Join(slices.Compact(types), " and ")
}
