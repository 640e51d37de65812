// Package secret holds what the clients of self-hosted servers share: a list of credentials
// in Secrets Manager, private authorities, and an HTTP client that follows no redirect.
// No error quotes the secret.
package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Entry is the credentials for one server. Its String leaves out whatever is secret.
type Entry[E any] interface {
	comparable
	fmt.Stringer
	// Address is the tidy URL, which names the server in the secret and in the ledger.
	Address() string
	// Tidy checks the entry and puts each field in its one standard form.
	Tidy() (E, error)
	// Summary describes an entry that has been tidied.
	Summary() (Summary, error)
}

// Summary is all of an entry that may be shown.
type Summary struct {
	URL    string `json:"url"`
	Client string `json:"client,omitempty"`
	// Fingerprint is the SHA-256, in hex, of a public key in DER or of a token.
	Fingerprint  string `json:"fingerprint"`
	Certificates int    `json:"certificates"`
	// Expires is when the first of the certificates does.
	Expires  time.Time `json:"expires,omitzero"`
	PuppetDB string    `json:"puppetdb,omitempty"`
}

// Trusting adds the certificates in an entry's "ca".
func (s Summary) Trusting(ca string) Summary {
	certificates, _ := Certificates(ca) // Tidy has left only those that can be used
	s.Certificates = len(certificates)
	for _, certificate := range certificates {
		if s.Expires.IsZero() || certificate.NotAfter.Before(s.Expires) {
			s.Expires = certificate.NotAfter
		}
	}
	return s
}

// Format is one product's kind of secret.
type Format[E Entry[E]] struct {
	// Product is as in "Chef". Noun is what an entry stands for, as in "organization".
	Product, Noun string
	// Variable is the setting that names the secret.
	Variable string
	// Fields are an entry's JSON keys.
	Fields []string
}

// Command edits the secret.
func (f Format[E]) Command() string { return "sexton " + strings.ToLower(f.Product) + " secret" }

// Parse reads one entry or a list of them, and tidies each.
func (f Format[E]) Parse(secret []byte) ([]E, error) {
	entries, err := split(secret)
	if err != nil {
		return nil, fmt.Errorf(`%w; want [{"%s"}], with \n for each line break in the key`,
			err, strings.Join(f.Fields, `","`))
	}
	all := make([]E, len(entries))
	seen := map[string]bool{}
	for i, entry := range entries {
		if json.Unmarshal(entry, &all[i]) != nil {
			last := len(f.Fields) - 1
			return nil, fmt.Errorf(`entry %d is not an object with the strings "%s" and "%s"`,
				i+1, strings.Join(f.Fields[:last], `", "`), f.Fields[last])
		}
		if all[i], err = all[i].Tidy(); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		if seen[all[i].Address()] {
			return nil, fmt.Errorf("entry %d repeats %s", i+1, all[i].Address())
		}
		seen[all[i].Address()] = true
	}
	return all, nil
}

// Encode is the inverse of Parse.
func (Format[E]) Encode(entries ...E) []byte {
	secret, _ := json.Marshal(append([]E{}, entries...)) // entries hold only strings
	return secret
}

// TidyURL gives a server's URL without its last slash. Its error shows the example.
func TidyURL(text, example string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil ||
		u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("must be like " + example)
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimRight(u.EscapedPath(), "/"), nil
}

// split takes a list, or entries with no brackets around them.
func split(secret []byte) (entries []json.RawMessage, err error) {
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
