package fakepuppet

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// Service is what the gate calls the server. Its actions are in routes.
const Service = "puppet"

type object = map[string]any

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /puppet-ca/v1/certificate_statuses/{any}", s.gated("ListCertificates", s.statuses))
	mux.Handle("GET /puppet-ca/v1/certificate/{name}", s.gated("GetCertificate", s.certificate))
	mux.Handle("GET /puppet-ca/v1/certificate_revocation_list/ca", s.gated("GetRevocations", s.revocations))
	mux.HandleFunc("PUT /puppet-ca/v1/clean", func(w http.ResponseWriter, r *http.Request) {
		// It begins before the gate, so that whatever a test does there happens in the middle of it.
		s.gated("Clean", clean(s.BeginClean()))(w, r)
	})
	mux.Handle("GET /pdb/query/v4/nodes", s.gated("LastHeard", s.lastHeard))
	mux.Handle("GET /pdb/query/v4/factsets", s.gated("ServedBy", s.servedBy))
	mux.Handle("GET /pdb/query/v4/resources", s.gated("Servers", s.servers))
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
		if call.Caller != Self && action != "GetCertificate" && action != "GetRevocations" {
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
		case gate.Deny, gate.RejectCredentials:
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

func (s *Server) revocations(w http.ResponseWriter, r *http.Request) {
	say(w, http.StatusOK, s.revocationList(must(s.Revocations(r.Context()))))
}

func clean(finish func(names ...string) int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Certnames []string }
		if json.NewDecoder(r.Body).Decode(&body) != nil || body.Certnames == nil {
			say(w, http.StatusBadRequest, "Missing required key: 'certnames'.")
			return
		}
		finish(body.Certnames...)
		say(w, http.StatusOK, "Successfully cleaned all certs.")
	}
}
