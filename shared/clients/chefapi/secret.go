package chefapi

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/sexton/sexton/shared/cli/textfile"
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
	text, err := textfile.Decode(secret)
	if err != nil {
		return nil, err
	}
	entries, err := textfile.Values(text)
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
	certificates, err := parseCertificates(c.CA)
	if err != nil {
		return Credentials{}, fmt.Errorf(`"ca" %w`, err)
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

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z ]+)-----(.*?)-----END [A-Z ]+-----`)
	// Consoles and shells turn line breaks into spaces or into a literal \n.
	pemPadding = regexp.MustCompile(`\\+[nr]|\s`)
)

func pemBytes(body string) ([]byte, error) {
	return base64.StdEncoding.DecodeString(pemPadding.ReplaceAllString(body, ""))
}

func tidyKey(text string) (string, error) {
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		label, body := block[1], block[2]
		if !strings.HasSuffix(label, "PRIVATE KEY") {
			continue
		}
		if strings.Contains(label+body, "ENCRYPTED") {
			return "", errors.New("is encrypted; remove its passphrase")
		}
		der, err := pemBytes(body)
		if err != nil {
			return "", errors.New("is damaged: it is not valid base64")
		}
		key, err := x509.ParsePKCS1PrivateKey(der)
		if err != nil {
			parsed, _ := x509.ParsePKCS8PrivateKey(der) // nil on error, which fails the assertion
			var isRSA bool
			if key, isRSA = parsed.(*rsa.PrivateKey); !isRSA {
				return "", errors.New("is not a whole RSA key in PKCS#1 or PKCS#8 form")
			}
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})), nil
	}
	return "", errors.New("must be the text of a private key, from -----BEGIN to -----END, and not a path or a public key")
}

func parseCertificates(text string) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		if block[1] != "CERTIFICATE" {
			continue
		}
		der, _ := pemBytes(block[2]) // what is left after an error does not parse
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("has a damaged certificate, number %d", len(certificates)+1)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 && strings.TrimSpace(text) != "" {
		return nil, errors.New("must be the text of PEM certificates, and not a path")
	}
	return certificates, nil
}
