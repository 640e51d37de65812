package fakechef

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/testkit/sandbox/internal/glob"
)

const (
	nodeIndex   = "node"
	clientIndex = "client"
)

// SetIndexLag makes later saves and deletes reach the index only after d. Until
// then search misses a new node, and finds a changed one by its old attributes.
func (o *Org) SetIndexLag(d time.Duration) {
	defer o.model.lock()()
	o.lag = d
}

// EmptyIndex loses both search indexes, as a failed upgrade can. Later saves are indexed.
func (o *Org) EmptyIndex() {
	defer o.model.lock()()
	o.indexes[nodeIndex], o.indexes[clientIndex] = newIndex(), newIndex()
}

// Reindex rebuilds both indexes at once, as chef-server-ctl reindex does.
func (o *Org) Reindex() {
	defer o.model.lock()()
	o.indexes[nodeIndex], o.indexes[clientIndex] = newIndex(), newIndex()
	for n := range o.nodes.Values() {
		o.indexes[nodeIndex].put(n.name, n.id, mergedView(parseObject(n.body)), o.model.now())
	}
	for c := range o.clients.Values() {
		o.indexes[clientIndex].put(c.Name, c.id, o.clientDocument(c), o.model.now())
	}
}

func (o *Org) indexedAt() time.Time { return o.model.now().Add(o.lag) }

// index is an inverted index that keeps every version of an object, each with
// the time in which searches see it.
type index struct {
	versions []*version
	latest   map[string]*version
	fields   map[string]*field
}

type version struct {
	name        string
	id          int
	from, until time.Time
}

type field struct {
	postings map[string][]*version
	// terms serves prefix searches, and is sorted when one needs it.
	terms  []string
	sorted bool
	// byInstance serves *i-0123abcd*, which would otherwise scan every term.
	byInstance map[string][]string
}

const instanceKeyLength = len("i-0123abcd")

func newIndex() *index { return &index{latest: map[string]*version{}, fields: map[string]*field{}} }

func (x *index) put(name string, id int, doc object, at time.Time) {
	x.retire(name, at)
	v := &version{name: name, id: id, from: at}
	x.latest[name], x.versions = v, append(x.versions, v)
	for key, value := range doc {
		x.flatten(v, key, key, value)
	}
}

func (x *index) retire(name string, at time.Time) {
	if v, ok := x.latest[name]; ok {
		v.until = at
		delete(x.latest, name)
	}
}

// flatten indexes each value under its whole path and under its bare leaf key.
func (x *index) flatten(v *version, path, leaf string, value any) {
	switch value := value.(type) {
	case nil:
	case object:
		for key, nested := range value {
			x.flatten(v, path+"_"+key, key, nested)
		}
	case []any:
		for _, item := range value {
			x.flatten(v, path, leaf, item)
		}
	default:
		term := fmt.Sprint(value)
		x.add(path, term, v)
		if leaf != path {
			x.add(leaf, term, v)
		}
	}
}

func (x *index) add(name, term string, v *version) {
	f := x.fields[name]
	if f == nil {
		f = &field{postings: map[string][]*version{}}
		x.fields[name] = f
	}
	if f.postings[term] == nil {
		f.terms, f.sorted = append(f.terms, term), false
		if f.byInstance != nil {
			f.noteInstances(term)
		}
	}
	f.postings[term] = append(f.postings[term], v)
}

func (f *field) noteInstances(term string) {
	for i := 0; i+instanceKeyLength <= len(term); i++ {
		if key := term[i : i+instanceKeyLength]; strings.HasPrefix(key, "i-") {
			f.byInstance[key] = append(f.byInstance[key], term)
		}
	}
}

// lookup returns the versions, seen or not, whose field matches the pattern.
func (x *index) lookup(name, pattern string) []*version {
	f := x.fields[name]
	if f == nil {
		return nil
	}
	var found []*version
	for _, term := range f.matching(pattern) {
		found = append(found, f.postings[term]...)
	}
	return found
}

func (f *field) matching(pattern string) []string {
	inner := strings.Trim(pattern, "*")
	if pattern == "*"+inner+"*" && strings.HasPrefix(inner, "i-") && len(inner) >= instanceKeyLength &&
		!strings.ContainsAny(inner, `*?\`) {
		return f.containing(inner)
	}
	p := glob.Compile(pattern)
	if p.Exact() {
		return []string{p.Prefix}
	}
	if !f.sorted {
		slices.Sort(f.terms)
		f.sorted = true
	}
	var found []string
	start, _ := slices.BinarySearch(f.terms, p.Prefix)
	for _, term := range f.terms[start:] {
		if !strings.HasPrefix(term, p.Prefix) {
			break
		}
		if p.Match(term) {
			found = append(found, term)
		}
	}
	return found
}

func (f *field) containing(instanceID string) []string {
	if f.byInstance == nil {
		f.byInstance = map[string][]string{}
		for _, term := range f.terms {
			f.noteInstances(term)
		}
	}
	return slices.DeleteFunc(slices.Clone(f.byInstance[instanceID[:instanceKeyLength]]), func(term string) bool {
		return !strings.Contains(term, instanceID)
	})
}

func (v *version) seenAt(now time.Time) bool {
	return !v.from.After(now) && (v.until.IsZero() || v.until.After(now))
}
