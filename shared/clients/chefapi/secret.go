package chefapi

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Credentials give access to one organization. They are an entry of the secret.
type Credentials struct {
	URL    string `json:"url"`
	Client string `json:"client"`
	Key    string `json:"key"`
	CA     string `json:"ca,omitempty"`
}

// String keeps the key out of anything that prints Credentials.
func (c Credentials) String() string { return c.Client + " at " + c.URL }

// ParseSecret reads one entry or a list of them, and tidies each. No error
// quotes the secret.
func ParseSecret(secret []byte) ([]Credentials, error) {
	entries, err := splitEntries(secret)
	if err != nil {
		return nil, fmt.Errorf(`%w; want [{"url","client","key","ca"}], with \n for each line break in the key`, err)
	}
	all := make([]Credentials, len(entries))
	seen := map[string]bool{}
	for i, entry := range entries {
		if json.Unmarshal(entry, &all[i]) != nil {
			return nil, fmt.Errorf(`entry %d is not an object with the strings "url", "client", "key" and "ca"`, i+1)
		}
		if all[i], err = all[i].Tidy(); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		if seen[all[i].URL] {
			return nil, fmt.Errorf("entry %d repeats %s", i+1, all[i].URL)
		}
		seen[all[i].URL] = true
	}
	return all, nil
}

// splitEntries takes a list, or entries with no brackets around them.
func splitEntries(secret []byte) (entries []json.RawMessage, err error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), secret)
	if err != nil {
		return nil, errors.New("not UTF-8 text")
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return entries, nil
		} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			// The decoder's own words can quote the key.
			before := text[:min(max(int(syntax.Offset)-1, 0), len(text))]
			return nil, fmt.Errorf("not valid JSON near line %d", 1+bytes.Count(before, []byte("\n")))
		} else if err != nil {
			return nil, errors.New("not valid JSON: it ends too soon")
		}
		var list []json.RawMessage
		if json.Unmarshal(value, &list) != nil {
			list = []json.RawMessage{value}
		}
		entries = append(entries, list...)
	}
}

// Tidy checks credentials and puts each field in its one standard form.
func (c Credentials) Tidy() (Credentials, error) {
	var err error
	if c.URL, err = TidyURL(c.URL); err != nil {
		return Credentials{}, err
	}
	if c.Client = strings.TrimSpace(c.Client); !ValidClientName(c.Client) {
		return Credentials{}, errors.New(`"client" must be the name of a Chef client or user`)
	}
	if c.Key, err = tidyKey(c.Key); err != nil {
		return Credentials{}, fmt.Errorf(`"key" %w`, err)
	}
	certificates, skipped := Certificates(c.CA)
	switch {
	case len(certificates) > 0, strings.TrimSpace(c.CA) == "":
	case len(skipped) > 0:
		return Credentials{}, fmt.Errorf(`"ca" has no certificate that can be used: %w`, skipped[0])
	default:
		return Credentials{}, errors.New(`"ca" must be the text of PEM certificates, and not a path`)
	}
	c.CA = ""
	for _, certificate := range certificates {
		c.CA += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return c, nil
}

// TidyURL gives an organization's URL in the form that names it in the ledger:
// without its last slash.
func TidyURL(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil ||
		u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New(`"url" must be like https://chef.example.com/organizations/NAME`)
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimRight(u.EscapedPath(), "/"), nil
}
