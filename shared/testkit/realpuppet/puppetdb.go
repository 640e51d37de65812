package realpuppet

import (
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
)

type object = map[string]any

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func (s *Server) askDB(method, path string, body object) []byte {
	s.tb.Helper()
	var encoded []byte
	if body != nil {
		var err error
		encoded, err = json.Marshal(body)
		s.check(err)
	}
	status, text := s.send(s.db, method, PuppetDB+path, "application/json", encoded)
	if status != http.StatusOK {
		s.tb.Fatalf("%s %s: %d %s", method, path, status, text)
	}
	return text
}

// command sends what a compiler would, and waits until PuppetDB has stored it.
func (s *Server) command(command, version, name string, payload object) {
	s.tb.Helper()
	now := stamp(time.Now())
	payload["certname"], payload["environment"], payload["producer_timestamp"] = name, "production", now
	parameters := url.Values{
		"command": {command}, "version": {version}, "certname": {name},
		"producer-timestamp": {now}, "secondsToWaitForCompletion": {"60"},
	}
	var reply struct{ Processed bool }
	text := s.askDB(http.MethodPost, "/pdb/cmd/v1?"+parameters.Encode(), payload)
	if s.check(json.Unmarshal(text, &reply)); !reply.Processed {
		s.tb.Fatalf("%s for %s: %s", command, name, text)
	}
}

// Facts are what a run stores, in the same words as for the model.
type Facts = fakepuppet.Facts

// StoreFacts replaces a node's facts now.
func (s *Server) StoreFacts(name string, facts Facts) {
	s.tb.Helper()
	extensions := object{}
	values := object{"kernel": "Linux", "trusted": object{"certname": name, "extensions": extensions}}
	if facts.Instance != "" {
		extensions["pp_instance_id"] = facts.Instance
	}
	if facts.RanOn != "" {
		values["ec2_metadata"] = object{"instance-id": facts.RanOn}
	}
	s.command("replace_facts", "5", name, object{"producer": facts.Compiler, "values": values})
}

// StoreCatalog gives a node a catalog with one service. ensure may be empty.
func (s *Server) StoreCatalog(name, service, ensure string) {
	s.tb.Helper()
	parameters := object{}
	if ensure != "" {
		parameters["ensure"] = ensure
	}
	s.command("replace_catalog", "9", name, object{
		"producer": Host, "version": "1", "transaction_uuid": nil, "catalog_uuid": nil, "code_id": nil, "edges": []object{},
		"resources": []object{
			{"type": "Service", "title": service, "exported": false, "tags": []string{"service"}, "parameters": parameters},
		},
	})
}

// StoreReport passes on a report now, of a run that ended at that time.
func (s *Server) StoreReport(name string, ended time.Time) {
	s.tb.Helper()
	s.command("store_report", "8", name, object{
		"producer": Host, "start_time": stamp(ended.Add(-time.Second)), "end_time": stamp(ended),
		"puppet_version": "7.23.0", "report_format": 12, "configuration_version": "1", "status": "unchanged",
		"transaction_uuid": nil, "catalog_uuid": nil, "code_id": nil, "cached_catalog_status": "not_used",
		"noop": false, "noop_pending": false, "corrective_change": false,
		"resources": []object{}, "metrics": []object{}, "logs": []object{},
	})
}

// Purge makes PuppetDB forget a node.
func (s *Server) Purge(name string) {
	s.tb.Helper()
	s.askDB(http.MethodPost, "/pdb/admin/v1/cmd",
		object{"command": "delete", "version": 1, "payload": object{"certname": name}})
}

// Deactivated is the time as of which a node is deactivated, or zero.
func (s *Server) Deactivated(name string) time.Time {
	s.tb.Helper()
	var node struct{ Deactivated time.Time }
	s.check(json.Unmarshal(s.askDB(http.MethodGet, "/pdb/query/v4/nodes/"+name, nil), &node))
	return node.Deactivated
}
