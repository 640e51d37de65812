//go:build e2e

package e2e

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/go-chef/chef"
)

// chefServer is a goiardi of one test's own, with TLS and authentication on.
type chefServer struct {
	w     *world
	url   string
	ca    string
	admin *chef.Client
	// key is that of Sexton's client.
	key string
}

// startChef starts a server, and stores a secret for a client named sexton that may delete.
func (w *world) startChef() *chefServer {
	t := w.t
	t.Helper()
	dir, address := t.TempDir(), must(freeAddress(t.Context()))(t)
	s := &chefServer{w: w, url: "https://" + address.String() + "/", ca: writeCertificate(t, dir)}
	host := address.Addr().String()
	serve(t, address, isolatedEnv(), "goiardi", "-I", host, "-H", host, "-P", fmt.Sprint(address.Port()),
		"--conf-root", dir, "--use-auth", "--use-ssl", "--ssl-cert", "tls.crt", "--ssl-key", "tls.key")
	s.admin = s.signIn("admin", string(must(os.ReadFile(filepath.Join(dir, "admin.pem")))(t)))

	s.key = s.createClient("sexton", true).key
	must(secretsmanager.NewFromConfig(w.config).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{
		Name: aws.String(secretName), SecretString: s.secret(s.url),
	}))(t)
	return s
}

func (s *chefServer) secret(url string) *string {
	entries := []map[string]string{{"url": url, "client": "sexton", "key": s.key, "ca": s.ca}}
	return aws.String(string(must(json.Marshal(entries))(s.w.t)))
}

// behindProxy has Sexton reach the server through a proxy. It forwards each request that intercept does not answer.
func (s *chefServer) behindProxy(intercept func(http.ResponseWriter, *http.Request) (answered bool)) {
	t := s.w.t
	t.Helper()
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(s.url))(t))
	forward.Transport = s.admin.Client.Transport
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	must(secretsmanager.NewFromConfig(s.w.config).PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{
		SecretId: aws.String(secretName), SecretString: s.secret(proxy.URL),
	}))(t)
}

func writeCertificate(t *testing.T, dir string) string {
	t.Helper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	self := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate := pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, self, self, key.Public(), key))(t),
	})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))(t)})
	check(t, os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "tls.key"), private, 0o600))
	return string(certificate)
}

func (s *chefServer) signIn(name, key string) *chef.Client {
	s.w.t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.ca))
	return must(chef.NewClient(&chef.Config{
		BaseURL: s.url, Name: name, Key: key, RootCAs: roots, AuthenticationVersion: chef.AuthVersion13,
		Timeout: int(patience.Seconds()),
	}))(s.w.t)
}

// clientRecord has goiardi's fields that go-chef's own types lack.
type clientRecord struct {
	Name       string `json:"name"`
	Admin      bool   `json:"admin"`
	PrivateKey string `json:"private_key,omitempty"`
}

func (s *chefServer) saveClient(method, path string, record clientRecord) clientRecord {
	t := s.w.t
	t.Helper()
	request := must(s.admin.NewRequest(method, path, must(chef.JSONReader(record))(t)))(t)
	response, err := s.admin.Do(request, &record)
	check(t, err)
	check(t, response.Body.Close())
	return record
}

// allowDeletes grants or revokes the rights of Sexton's client. goiardi has no ACLs, only this flag.
func (s *chefServer) allowDeletes(allowed bool) {
	s.w.t.Helper()
	s.saveClient(http.MethodPut, "clients/sexton", clientRecord{Name: "sexton", Admin: allowed})
}

// has reads only a 404 as "gone".
func (s *chefServer) has(err error) bool {
	s.w.t.Helper()
	if refusal, ok := errors.AsType[*chef.ErrorResponse](err); ok && refusal.StatusCode() == http.StatusNotFound {
		return false
	}
	check(s.w.t, err)
	return true
}

type chefClient struct {
	s         *chefServer
	name, key string
}

func (s *chefServer) createClient(name string, admin bool) chefClient {
	s.w.t.Helper()
	return chefClient{s, name, s.saveClient(http.MethodPost, "clients", clientRecord{Name: name, Admin: admin}).PrivateKey}
}

func (c chefClient) String() string { return "client " + c.name }

func (c chefClient) exists() bool {
	_, err := c.s.admin.Clients.Get(c.name)
	return c.s.has(err)
}

type chefNode struct {
	s    *chefServer
	name string
}

func (n chefNode) String() string { return "node " + n.name }

func (n chefNode) exists() bool {
	_, err := n.s.admin.Nodes.Get(n.name)
	return n.s.has(err)
}

// machine describes what a chef-client run last saved.
type machine struct {
	name, instance  string
	account, region string // the world's, if empty
	silentFor       time.Duration
	tags            []string
}

// userData stands for the secrets that a node's body holds.
const userData = "database-password=hunter2"

// register makes a machine's node and client, and returns them once the search index has the node.
func (s *chefServer) register(m machine) []thing {
	t := s.w.t
	t.Helper()
	if m.account == "" {
		m.account = s.w.account
	}
	client, node := s.createClient(m.name, false), chef.NewNode(m.name)
	node.RunList = []string{"recipe[base]"}
	node.NormalAttributes = map[string]any{"tags": append([]string{}, m.tags...)}
	node.AutomaticAttributes = map[string]any{
		"hostname":  m.name,
		"ohai_time": time.Now().Add(-m.silentFor).Unix(),
		"ec2": map[string]string{
			"instance_id": m.instance, "account_id": m.account, "region": cmp.Or(m.region, region), "userdata": userData,
			"local_hostname": m.name + ".ec2.internal",
		},
	}
	must(s.admin.Nodes.Post(node))(t)
	for deadline := time.Now().Add(patience); must(s.admin.Search.Exec("node",
		"name:"+m.name))(t).Total == 0; time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("node %s was never indexed", m.name)
		}
	}
	return []thing{chefNode{s, m.name}, client}
}
