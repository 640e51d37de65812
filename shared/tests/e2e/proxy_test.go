//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/aws/smithy-go/encoding/cbor"
)

// startProxy returns an AWS endpoint for one of moto's accounts. It answers the two calls that moto
// lacks, as AWS does for a file system that is neither replicated nor mounted.
func startProxy(t *testing.T, account string) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2015-02-01/file-systems/replication-configurations", noReplication)
	mux.HandleFunc("POST /service/GraniteServiceVersion20100801/operation/GetMetricStatistics", noDatapoints)
	mux.Handle("/", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: suite.moto})
		r.Out.Header.Set("X-Moto-Account-Id", account)
	}})
	proxy := httptest.NewServer(mux)
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func noReplication(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("X-Amzn-Errortype", "ReplicationNotFound")
	w.WriteHeader(http.StatusNotFound)
	fmt.Fprint(w, `{"ErrorCode":"ReplicationNotFound","Message":"No replications found."}`)
}

// noDatapoints answers in CBOR, which the Go SDK speaks to CloudWatch and moto does not.
func noDatapoints(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
	w.Header().Set("Content-Type", "application/cbor")
	_, _ = w.Write(cbor.Encode(cbor.Map{"Label": cbor.String("ClientConnections"), "Datapoints": cbor.List{}}))
}
