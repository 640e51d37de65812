package fakechef

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// Security is how a server presents itself.
type Security int

const (
	// PrivateCA is a certificate for 127.0.0.1 from an authority made for it.
	PrivateCA Security = iota
	// SelfSigned is a certificate with only a Common Name, which Go's verifier refuses.
	SelfSigned
	// PlainHTTP is no TLS.
	PlainHTTP
)

// Server is a model that listens on loopback.
type Server struct {
	*Model
	// URL has no path. CA is the PEM to trust, and is empty for PlainHTTP.
	URL, CA string

	http        *http.Server
	connections atomic.Int64
}

// Credentials is one entry of the secret that holds Chef's credentials.
type Credentials struct {
	URL    string `json:"url"`
	Client string `json:"client"`
	Key    string `json:"key"`
	CA     string `json:"ca,omitempty"`
}

// Listen serves the model on 127.0.0.1. Port 0 picks a free one.
func (m *Model) Listen(port int, security Security) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, fmt.Errorf("listen for Chef: %w", err)
	}
	s := &Server{Model: m, URL: "http://" + listener.Addr().String()}
	if security != PlainHTTP {
		var certificate tls.Certificate
		certificate, s.CA = issue(security)
		s.URL = "https://" + listener.Addr().String()
		listener = tls.NewListener(listener, &tls.Config{
			Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12,
		})
	}
	s.http = &http.Server{
		Handler:           m,
		ReadHeaderTimeout: time.Minute,
		// Tests refuse the certificate on purpose, and each refusal would be logged.
		ErrorLog: log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				s.connections.Add(1)
			}
		},
	}
	go s.http.Serve(listener) //nolint:errcheck // It returns only when closed.
	return s, nil
}

// Close stops the server and cuts its connections.
func (s *Server) Close() error { return s.http.Close() }

// Connections returns the number of TCP connections accepted so far.
func (s *Server) Connections() int { return int(s.connections.Load()) }

// Credentials returns Admin's present credentials for each organization.
func (s *Server) Credentials() []Credentials {
	defer s.lock()()
	var all []Credentials
	for o := range s.orgs.Values() {
		entry := Credentials{URL: s.URL + "/organizations/" + o.name, Client: Admin, CA: s.CA}
		if admin, ok := o.clients.Get(Admin); ok {
			entry.Key = admin.pair().Private
		}
		all = append(all, entry)
	}
	return all
}

// Secret returns Credentials as JSON.
func (s *Server) Secret() string { return string(must(json.Marshal(s.Credentials()))) }

// issue returns a server certificate, and the PEM that a client must trust.
func issue(security Security) (tls.Certificate, string) {
	template := func(name string) (*x509.Certificate, *ecdsa.PrivateKey) {
		return &x509.Certificate{
			Subject:   pkix.Name{CommonName: name},
			NotBefore: time.Now().Add(-time.Hour),
			NotAfter:  time.Now().AddDate(1, 0, 0),
		}, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	}
	leaf, leafKey := template("127.0.0.1")
	if security == SelfSigned {
		der := must(x509.CreateCertificate(rand.Reader, leaf, leaf, leafKey.Public(), leafKey))
		return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: leafKey}, encodePEM("CERTIFICATE", der)
	}
	ca, caKey := template("Sandbox CA")
	ca.IsCA, ca.BasicConstraintsValid, ca.KeyUsage = true, true, x509.KeyUsageCertSign
	leaf.IPAddresses, leaf.DNSNames = []net.IP{net.IPv4(127, 0, 0, 1)}, []string{"localhost", "host.docker.internal"}
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	caDER := must(x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey))
	leafDER := must(x509.CreateCertificate(rand.Reader, leaf, ca, leafKey.Public(), caKey))
	return tls.Certificate{Certificate: [][]byte{leafDER}, PrivateKey: leafKey}, encodePEM("CERTIFICATE", caDER)
}
