package fakepuppet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"
)

const (
	instanceField = "trusted.extensions.pp_instance_id"
	ranOnField    = "facts.ec2_metadata.instance-id"
	anyState      = `["=","node_state","any"]`
)

// orNull gives PuppetDB's null for what is missing.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// refuse fails the test, since the model knows only the queries that the contract has tried on a real PuppetDB.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request) {
	s.gate.Report("PuppetDB query " + r.FormValue("query"))
	w.WriteHeader(http.StatusBadRequest)
}

func (s *Server) record(name string) (r record, found bool) {
	defer s.lock()()
	r, found = s.nodes[name]
	return r, found
}

func (s *Server) node(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	node, found := s.record(name)
	if !found {
		sayJSON(w, http.StatusNotFound, object{"error": "No information is known about node " + name})
		return
	}
	sayJSON(w, http.StatusOK, object{
		"certname": name, "deactivated": orNull(node.deactivated), "expired": nil,
		"facts_timestamp": orNull(node.facts), "catalog_timestamp": nil, "report_timestamp": orNull(node.report),
	})
}

func (s *Server) inventory(w http.ResponseWriter, r *http.Request) {
	const (
		ofAll = `["extract",["certname","` + instanceField + `"]]`
		ofOne = `["extract",["certname","` + instanceField + `","` + ranOnField + `"],` +
			`["and",["=","certname",%q],` + anyState + `]]`
	)
	rows := []object{}
	var name string
	if _, err := fmt.Sscanf(r.FormValue("query"), ofOne, &name); err == nil {
		if node, _ := s.record(name); !node.facts.IsZero() {
			rows = append(rows, object{"certname": name, instanceField: orNull(node.Instance), ranOnField: orNull(node.RanOn)})
		}
		sayJSON(w, http.StatusOK, rows)
		return
	}
	if r.FormValue("query") != ofAll {
		s.refuse(w, r)
		return
	}
	unlock := s.lock()
	for name, node := range s.nodes {
		if node.Active && !node.facts.IsZero() {
			rows = append(rows, object{"certname": name, instanceField: orNull(node.Instance)})
		}
	}
	unlock()
	sayJSON(w, http.StatusOK, rows)
}

var producer = regexp.MustCompile(`\["=","producer","([^"]*)"\]`)

func (s *Server) servedBy(w http.ResponseWriter, r *http.Request) {
	var compilers, conditions []string
	for _, match := range producer.FindAllStringSubmatch(r.FormValue("query"), -1) {
		compilers = append(compilers, match[1])
		conditions = append(conditions, fmt.Sprintf(`["and",%s,["not",["=","certname",%q]]]`, match[0], match[1]))
	}
	known := strings.Join(conditions, ",")
	if len(conditions) > 1 {
		known = `["or",` + known + `]`
	}
	if r.FormValue("query") != `["extract",["certname"],`+known+`]` || r.FormValue("limit") != "1" {
		s.refuse(w, r)
		return
	}
	rows := []object{}
	if name := must(s.ServedBy(r.Context(), compilers...)); name != "" {
		rows = append(rows, object{"certname": name})
	}
	sayJSON(w, http.StatusOK, rows)
}

func (s *Server) servers(w http.ResponseWriter, r *http.Request) {
	known := `["extract",["certname","title"],["and",["=","type","Service"],["~","title","` + ownService.String() + `"],` +
		`["=","exported",false],["not",["=",["parameter","ensure"],"stopped"]],` + anyState + `]]`
	if r.FormValue("query") != known {
		s.refuse(w, r)
		return
	}
	rows := []object{}
	for name, service := range must(s.Servers(r.Context())) {
		rows = append(rows, object{"certname": name, "title": service})
	}
	sayJSON(w, http.StatusOK, rows)
}

func (s *Server) lastHeard(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("query") != `["extract",[["function","max","facts_timestamp"]],`+anyState+`]` {
		s.refuse(w, r)
		return
	}
	sayJSON(w, http.StatusOK, []object{{"max": orNull(must(s.LastHeard(r.Context())))}})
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
