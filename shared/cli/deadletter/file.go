package deadletter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/engine/event"
)

// Save writes letters to a new file as JSON Lines, and returns once they are on the disk.
func Save(path string, letters []Letter) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, l := range letters {
		if err := encoder.Encode(l); err != nil {
			return err
		}
	}
	if lines.Len() > textfile.MaxSize {
		return fmt.Errorf("these letters take more than the %d MiB that can be read back: select fewer", textfile.MaxSize>>20)
	}
	//nolint:gosec // the operator chooses the file
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines.Bytes())
	return errors.Join(err, file.Sync(), file.Close())
}

// entry has the keys of everything that can hold an event in a file. Go matches
// them in any case, so Body serves the AWS CLI, Lambda and Save.
type entry struct {
	Body *string
	// Messages is from `aws sqs receive-message`, Records from Lambda, and Letters from `sexton dlq list --json`.
	Messages, Records, Letters []json.RawMessage
	Sender                     Sender
	MessageID                  string
	MessageAttributes          map[string]struct{ StringValue string }
}

// Load reads a file that Save wrote, or events and messages saved from AWS. An
// event gives a letter for each of the addresses that takes it.
func Load(text []byte, addresses []event.Address) ([]Letter, error) {
	values, err := textfile.Values(text)
	if err != nil {
		return nil, err
	}
	var letters []Letter
	for i, value := range flatten(values) {
		found, err := load(value, addresses)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		letters = append(letters, found...)
	}
	return letters, nil
}

func flatten(values []json.RawMessage) []json.RawMessage {
	var flat []json.RawMessage
	for _, value := range values {
		var e entry
		if json.Unmarshal(value, &e) == nil && (e.Messages != nil || e.Records != nil || e.Letters != nil) {
			flat = append(flat, slices.Concat(e.Messages, e.Records, e.Letters)...)
		} else {
			flat = append(flat, value)
		}
	}
	return flat
}

func load(value json.RawMessage, addresses []event.Address) ([]Letter, error) {
	var e entry
	body := string(value)
	if json.Unmarshal(value, &e) != nil {
		// A JSON string holds a body, as from `--query Messages[].Body`. Anything else fails in route.
		_ = json.Unmarshal(value, &body)
	}
	if e.Body != nil && e.Sender != "" {
		return loadSaved(value)
	}
	if e.Body != nil {
		body = *e.Body
	}
	attributes := map[string]string{}
	for name, attribute := range e.MessageAttributes {
		attributes[name] = attribute.StringValue
	}
	letters, err := route(body, attributes, addresses)
	for i := range letters {
		letters[i].ID = e.MessageID
	}
	return letters, err
}

// loadSaved does not judge the body, so that whatever was dropped can be put back.
func loadSaved(value json.RawMessage) ([]Letter, error) {
	var l Letter
	switch err := json.Unmarshal(value, &l); {
	case err != nil:
		return nil, err
	case !slices.Contains(catalog.All.Functions(), l.Function):
		return nil, fmt.Errorf("%.40q is not one of Sexton's functions", l.Function)
	case l.Body == "":
		return nil, errors.New("its body is empty")
	}
	return []Letter{l}, nil
}

func route(body string, attributes map[string]string, addresses []event.Address) ([]Letter, error) {
	var letters []Letter
	var problem, notTaken error
	for _, address := range addresses {
		l := parse(address, body, attributes)
		if l.Sender == RedrivePolicy {
			l.Sender, l.Reason, l.Detail = "", "", "" // a plain event, which nothing says has failed
		}
		switch e, err := address.Parse([]byte(l.work())); {
		case err != nil && cleanup.Classify(err).Reason == cleanup.UnknownEvent:
			notTaken = err
		case err != nil:
			problem = err
		case e.Check:
			problem = errors.New("a health check is not work")
		case e.Ignored != "":
			problem = fmt.Errorf("the state %q of %s calls for no work", e.Ignored, e.Work.ID)
		default:
			letters = append(letters, l)
		}
	}
	if len(letters) == 0 {
		return nil, cmp.Or(problem, notTaken, errors.New("there is no function to take it"))
	}
	return letters, nil
}
