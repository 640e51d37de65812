package fakepuppet

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// Service is what the gate calls the server. Its actions are in routes.
const Service = "puppet"

type object = map[string]any

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /puppet-ca/v1/certificate_statuses/{any}", s.gated("ListCertificates", s.statuses))
	mux.Handle("GET /puppet-ca/v1/certificate/{name}", s.gated("GetCertificate", s.certificate))
	mux.Handle("PUT /puppet-ca/v1/clean", s.gated("Clean", s.clean))
	mux.Handle("GET /pdb/query/v4/nodes/{name}", s.gated("GetPuppetNode", s.node))
	mux.Handle("GET /pdb/query/v4/inventory", s.gated("Inventory", s.inventory))
	mux.Handle("POST /pdb/cmd/v1", s.gated("Deactivate", s.command))
	return mux
}

func (s *Server) gated(action string, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		call := gate.Call{Service: Service, Action: action, Resource: r.PathValue("name")}
		if len(r.TLS.PeerCertificates) > 0 {
			call.Caller = r.TLS.PeerCertificates[0].Subject.CommonName
		}
		fault := s.gate.Enter(r.Context(), func() gate.Call { return call })
		if call.Caller != Self && action != "GetCertificate" {
			fault = gate.Deny
		}
		switch fault {
		case gate.None:
			if strings.HasPrefix(r.URL.Path, "/puppet-ca/") {
				w.Header().Set("X-Puppet-Version", "7.23.0")
			}
			serve(w, r)
		case gate.FailAfter:
			serve(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		case gate.Deny:
			http.Error(w, "Forbidden request", http.StatusForbidden)
		case gate.Blank:
		case gate.LoginPage:
			say(w, http.StatusOK, "<html>Sign in</html>")
		case gate.FailBefore, gate.Throttle, gate.Hang:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // the client may have gone
}

func sayJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client may have gone
}

// statuses has the real listing's bulk, and like it leaves out pp_instance_id.
func (s *Server) statuses(w http.ResponseWriter, _ *http.Request) {
	const stamp = "2006-01-02T15:04:05UTC"
	unlock := s.lock()
	all := make([]object, 0, len(s.certificates))
	for name, c := range s.certificates {
		fingerprint := fmt.Sprintf("%095s", c.Serial)
		all = append(all, object{
			"name": name, "state": "signed", "fingerprint": fingerprint, "serial_number": json.Number(c.Serial),
			"dns_alt_names": c.AltNames, "subject_alt_names": c.AltNames, "authorization_extensions": object{},
			"not_before": c.NotBefore.UTC().Format(stamp), "not_after": c.NotBefore.AddDate(5, 0, 0).UTC().Format(stamp),
			"fingerprints": object{
				"SHA1": fingerprint[:59], "SHA256": fingerprint, "SHA512": fingerprint + fingerprint, "default": fingerprint,
			},
		})
	}
	unlock()
	sayJSON(w, http.StatusOK, all)
}

func (s *Server) certificate(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if c := must(s.Certificate(r.Context(), name)); c != nil {
		say(w, http.StatusOK, s.issue(s.template(name, *c)))
	} else {
		say(w, http.StatusNotFound, "Could not find certificate "+name)
	}
}

func (s *Server) clean(w http.ResponseWriter, r *http.Request) {
	var body struct{ Certnames []string }
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Certnames == nil {
		say(w, http.StatusBadRequest, "Missing required key: 'certnames'.")
		return
	}
	for _, name := range body.Certnames {
		_ = s.Clean(r.Context(), name) // the model never fails
	}
	say(w, http.StatusOK, "Successfully cleaned all certs.")
}

func (s *Server) node(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	node := must(s.Node(r.Context(), name))
	if node == nil {
		sayJSON(w, http.StatusNotFound, object{"error": "No information is known about node " + name})
		return
	}
	found := object{"certname": name, "deactivated": nil, "expired": nil, "facts_timestamp": nil, "report_timestamp": nil}
	if !node.LastRun.IsZero() {
		found["facts_timestamp"] = node.LastRun
	}
	if !node.Active {
		found["deactivated"] = s.now()
	}
	sayJSON(w, http.StatusOK, found)
}

func (s *Server) inventory(w http.ResponseWriter, r *http.Request) {
	const field = "trusted.extensions.pp_instance_id"
	rest, known := strings.CutPrefix(r.FormValue("query"), `["extract",["certname","`+field+`"]`)
	var only string
	if _, err := fmt.Sscanf(rest, `,["=","certname",%q]]`, &only); !known || err != nil && rest != "]" {
		s.gate.Report("PuppetDB query " + r.FormValue("query"))
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	unlock := s.lock()
	nodes, rows := s.nodes, []object{}
	if only != "" {
		nodes = map[string]Node{only: nodes[only]}
	}
	for name, node := range nodes {
		row := object{"certname": name, field: nil}
		if node.Instance != "" {
			row[field] = node.Instance
		}
		if node.Active {
			rows = append(rows, row)
		}
	}
	unlock()
	sayJSON(w, http.StatusOK, rows)
}

func (s *Server) command(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Certname string
		AsOf     time.Time `json:"producer_timestamp"`
	}
	query := r.URL.Query()
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Certname != query.Get("certname") ||
		query.Get("command") != "deactivate_node" || query.Get("version") != "3" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_ = s.Deactivate(r.Context(), body.Certname, body.AsOf) // the model never fails
	sayJSON(w, http.StatusOK, object{"uuid": "00000000-0000-4000-8000-000000000000", "processed": true})
}
