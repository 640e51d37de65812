package chefapi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-chef/chef"
)

// idleTimeout is below that of nginx and of AWS's load balancers, so that a
// thawed function does not write to a connection they have dropped.
const idleTimeout = 50 * time.Second

// newSigner makes a go-chef client. It is used only to build and sign requests
// and to hold the HTTP client: go-chef's own I/O has no context, follows
// redirects and leaks connections.
func newSigner(c Credentials) (*chef.Client, error) {
	base, err := url.Parse(c.URL)
	if err != nil {
		return nil, err
	}
	trusted, _ := Certificates(c.CA) // Tidy has left only those that can be used
	return chef.NewClient(&chef.Config{
		Name: c.Client, Key: c.Key, AuthenticationVersion: "1.3",
		// Without the slash, go-chef drops the organization from every path.
		BaseURL: c.URL + "/",
		Client: &http.Client{
			CheckRedirect: stayPut,
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				TLSClientConfig:     tlsConfig(base.Hostname(), trusted),
				MaxIdleConnsPerHost: maxInFlight,
				IdleConnTimeout:     idleTimeout,
			},
		},
	})
}

// stayPut follows no redirect, which would turn a DELETE into a GET that reports success.
func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// tlsConfig trusts the system's authorities, those in ca, and a server
// certificate that equals one in ca. The last is what `knife ssl fetch` saves,
// and Go's own check refuses it when it has only a Common Name.
func tlsConfig(host string, trusted []*x509.Certificate) *tls.Config {
	if len(trusted) == 0 {
		return &tls.Config{MinVersion: tls.VersionTLS12}
	}
	verify := func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		if slices.ContainsFunc(trusted, leaf.Equal) {
			return nil
		}
		options := x509.VerifyOptions{DNSName: host, Roots: pool(trusted), Intermediates: pool(state.PeerCertificates[1:])}
		_, err := leaf.Verify(options)
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
			options.Roots = nil // the system's
			_, err = leaf.Verify(options)
		}
		if err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	//nolint:gosec // VerifyConnection replaces the built-in check, for resumed sessions too
	return &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true, VerifyConnection: verify}
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, certificate := range certificates {
		p.AddCert(certificate)
	}
	return p
}
