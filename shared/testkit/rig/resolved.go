package rig

import (
	"bytes"
	"fmt"
	"maps"
	"sync"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// made holds what has been generated and resolved in this process. Doing that for
// each rig would take longer than most tests do. Nothing in it may be changed.
var made sync.Map

type madeKey struct {
	catalog *cleanup.Spec
	what    string
}

func once[T any](catalog cleanup.Catalog, what string, build func() (T, error)) (T, error) {
	get, _ := made.LoadOrStore(madeKey{&catalog[0], fmt.Sprint(catalog.Functions(), what)}, sync.OnceValues(build))
	return get.(func() (T, error))()
}

// resolve generates one of the catalog's templates, and resolves it with those of the parameters that it takes.
func (r *Rig) resolve(
	name string, generate func(cleanup.Catalog) ([]byte, error), account string, parameters map[string]string,
) (*samtemplate.Stack, error) {
	text, err := once(r.Catalog, name, func() ([]byte, error) { return generate(r.Catalog) })
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(parameters, func(name, _ string) bool { return !bytes.Contains(text, []byte("\n  "+name+":\n")) })
	return once(r.Catalog, fmt.Sprintf("%s %s %q", name, account, parameters), func() (*samtemplate.Stack, error) {
		return samtemplate.ResolveIn(account, Home.Region, text, parameters)
	})
}
