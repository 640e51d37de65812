package sandbox_test

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-chef/chef"

	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
)

func startChef(t *testing.T) (*sandbox.Cloud, *fakechef.Org, *chef.Client) {
	t.Helper()
	c, _ := start(t)
	org := c.Chef.Org("acme")
	entry, roots := c.Chef.Credentials()[0], x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(entry.CA))
	return c, org, must(chef.NewClient(&chef.Config{
		Name: entry.Client, Key: entry.Key, BaseURL: entry.URL + "/", RootCAs: roots, AuthenticationVersion: "1.3",
	}))
}

func status(err error) int {
	if refused, ok := errors.AsType[*chef.ErrorResponse](err); ok {
		return refused.StatusCode()
	}
	if err != nil {
		panic(err)
	}
	return http.StatusOK
}

func TestChefDeletesOnlyForASignedRequestWithTheRight(t *testing.T) {
	c, org, client := startChef(t)
	org.Bootstrap("web", "i-0123abcd")
	org.Deny(fakechef.DeleteNodes)
	equal(t, status(client.Nodes.Delete("web")), 403)
	equal(t, status(client.Nodes.Delete("missing")), 404)
	org.Deny()
	c.Chef.SetSkew(16 * time.Minute)
	equal(t, status(client.Nodes.Delete("web")), 401)
	c.Chef.SetSkew(0)
	equal(t, org.HasNode("web"), true)
	equal(t, status(client.Nodes.Delete("web")), 200)
	equal(t, org.HasNode("web"), false)
	org.RotateKey(fakechef.Admin)
	equal(t, status(client.Clients.Delete("web")), 401)
	equal(t, org.HasClient("web"), true)
	c.Chef.RemoveOrg("acme")
	equal(t, status(client.Clients.Delete("web")), 404)
}

func TestANodeAndItsClientCanBePutBack(t *testing.T) {
	_, org, client := startChef(t)
	org.PutClient(fakechef.Client{Name: "web"})
	org.PutNode(fakechef.Node{Name: "web", InstanceID: "i-0123abcd", Padding: 100 << 10})
	equal(t, len(org.NodeJSON("web")) > 100<<10, true)
	node, public := must(client.Nodes.Get("web")), must(client.Clients.GetKey("web", "default")).PublicKey
	org.DeleteNode("web")
	org.DeleteClient("web")
	body := must(chef.JSONReader(map[string]string{"name": "web", "public_key": public}))
	//nolint:bodyclose // go-chef replaces the body.
	equal(t, must(client.Do(must(client.NewRequest("POST", "clients", body)), nil)).StatusCode, 201)
	must(client.Nodes.Post(node))
	equal(t, org.ClientKey("web").Public, public)
	equal(t, status(client.ACLs.Put("nodes", "web",
		"update", chef.NewACL("update", []string{}, []string{"admins"}, []string{"pivotal"}, []string{"web"}))), 200)
	equal(t, org.NodeActors("web", "update"), []string{"pivotal", "web"})
}

func TestSearchIsAsStrictAsTheRealServer(t *testing.T) {
	_, org, client := startChef(t)
	org.Bootstrap("web", "i-0123abcd")
	org.PutNode(fakechef.Node{Name: "db-i-0fffffff-a"})
	org.PutNode(fakechef.Node{
		Name: "monitor", Normal: map[string]any{"watch": map[string]any{"ec2_instance_id": "i-0123abcd"}},
	})
	for query, want := range map[string]string{
		"*:*":                                    "web db-i-0fffffff-a monitor",
		"ec2_instance_id:i-0123abcd":             "web monitor",
		"instance_id:i-01* OR name:*i-0fffffff*": "web db-i-0fffffff-a",
		"ec2_instance_id:* AND NOT name:web":     "monitor",
		"NOT (name:web OR name:monitor)":         "db-i-0fffffff-a",
		"name:(web OR monitor)":                  "",
		`ec2_instance_id:i\-0123abcd`:            "400",
		"name:" + strings.Repeat("a", 8<<10):     "400",
	} {
		result, err := client.Search.PartialExec("node", query, map[string]any{"name": []string{"name"}})
		var got []string
		for _, row := range result.Rows {
			got = append(got, row.(map[string]any)["data"].(map[string]any)["name"].(string))
		}
		if err != nil {
			got = []string{fmt.Sprint(status(err))}
		}
		equal(t, strings.Join(got, " "), want)
	}
	_, err := chef.SearchQuery{Index: "node", Query: "*:*", Start: 9999, Rows: 2}.Do(client)
	equal(t, status(err), 500)
}

func TestTheIndexLagsAndCanBeLost(t *testing.T) {
	c, org, client := startChef(t)
	search := func() [2]int {
		result := must(client.Search.Exec("node", "ec2_instance_id:i-0123abcd"))
		return [2]int{result.Total, len(result.Rows)}
	}
	org.SetIndexLag(time.Minute)
	org.Bootstrap("web", "i-0123abcd")
	equal(t, search(), [2]int{0, 0})
	c.Clock.Advance(time.Minute)
	equal(t, search(), [2]int{1, 1})
	org.EmptyIndex()
	equal(t, search(), [2]int{0, 0})
	org.Reindex()
	org.Bootstrap("web", "i-0fffffff")
	equal(t, search(), [2]int{1, 1})
	org.DeleteNode("web")
	equal(t, search(), [2]int{1, 0})
}
