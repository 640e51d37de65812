package chefapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-chef/chef"

	"github.com/sexton/sexton/shared/cleanup"
)

// MaxSkew is the clock difference at which a Chef server refuses a signature.
const MaxSkew = 15 * time.Minute

// WrongOrganization is the reason of a request to a URL that is not a Chef organization.
const WrongOrganization cleanup.Reason = "wrong-organization"

// whoAnswered ends the message about a reply that Chef would not send.
const whoAnswered = "a proxy may be answering for the server, or the secret's url is wrong"

var (
	// ErrExists is the cause of a failure to create what is already there.
	ErrExists   = errors.New("it already exists")
	errNotFound = errors.New("not found; if the path is right, check the organization in the secret's url")
)

// refused classifies a reply that is not a success. The server's own words are
// left out, since they can quote a node.
func (o *Organization) refused(req request, refusal *chef.ErrorResponse) error {
	status, said := refusal.StatusCode(), chefSays(refusal.StatusText())
	reason, permanent, cause := cleanup.Rejected, true, errors.New("the server will not take the request")
	switch {
	case status == http.StatusUnauthorized:
		reason, cause = cleanup.Unauthorized, o.whyUnauthorized()
	case status == http.StatusForbidden:
		reason, cause = cleanup.Forbidden, o.whyForbidden(said)
	case status == http.StatusNotFound && missingOrganization(said):
		reason, cause = WrongOrganization, errors.New("the organization does not exist; check the secret's url")
	case status == http.StatusNotFound && !mentions(said, req.about), status == http.StatusConflict && said == "":
		// These two say whether a thing exists, which only Chef knows.
		reason, permanent, cause = cleanup.BadReply, false, errors.New("the reply is not Chef's; "+whoAnswered)
	case status == http.StatusNotFound:
		reason, cause = WrongOrganization, errNotFound
	case status == http.StatusConflict:
		cause = ErrExists
	case status == http.StatusNotAcceptable && req.v0:
		cause = errors.New("the server no longer has API version 0, without which a delete cannot be checked")
	case status == http.StatusTooManyRequests:
		reason, permanent, cause = cleanup.Throttled, false, errors.New("the server is busy")
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		reason, permanent, cause = cleanup.Unavailable, false, errors.New("the server is in trouble")
	case status < http.StatusBadRequest:
		cause = errors.New("redirects are not followed; put the server's final address in the secret's url")
	}
	return &cleanup.Failure{Reason: reason, Permanent: permanent, Status: status, Organization: o.url,
		Err: fmt.Errorf("%s: %d %s: %w", o.describe(req), status, http.StatusText(status), cause)}
}

// chefSays is the text of an error in Chef's own form, and empty for any other body.
func chefSays(body []byte) string {
	var reply struct {
		Error []string `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return ""
	}
	return strings.Join(reply.Error, " ")
}

// mentions reports whether Chef said anything, and whether that has the name, if any, as a word.
func mentions(said, name string) bool {
	words := strings.FieldsFunc(said, func(r rune) bool { return !strings.ContainsRune(clientNameChars+":", r) })
	return said != "" && (name == "" || slices.Contains(words, name) || slices.Contains(words, name+"."))
}

// missingOrganization tells the two kinds of 404 apart, which only their text does.
func missingOrganization(said string) bool {
	return strings.Contains(said, "organization '") && strings.Contains(said, "does not exist")
}

func (o *Organization) whyForbidden(said string) error {
	const causes = "client %s lacks the right (`sexton doctor` prints the knife commands), or the server's licence " +
		"has expired"
	if said == "" {
		return fmt.Errorf(causes+", or a proxy refused the request", o.Self())
	}
	return fmt.Errorf(causes, o.Self())
}

func (o *Organization) whyUnauthorized() error {
	if skew := o.Skew().Abs(); skew >= MaxSkew {
		return fmt.Errorf("clock skew: the server's clock is %s from ours, so it refuses client %s",
			skew.Round(time.Second), o.Self())
	}
	return fmt.Errorf("client %s is not in this organization, or the key is not its own, or clock skew is over 15 minutes",
		o.Self())
}

// unreachable classifies a request that got no whole reply.
func (o *Organization) unreachable(req request, err error) error {
	return Secret.Unreachable(o.url, o.describe(req), err)
}
