package wire

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
)

// CamelJSON is RESTJSON for the services whose names begin in lower case, and whose input may be in the body.
var CamelJSON Protocol = camelJSON{}

type camelJSON struct{ restJSON }

func (c camelJSON) decode(r *http.Request, body []byte, op Operation, in any) error {
	if len(body) == 0 {
		return c.restJSON.decode(r, body, op, in)
	}
	return JSON.decode(r, body, op, in)
}

func (camelJSON) encode(w http.ResponseWriter, _ string, _ Operation, out any) {
	writeAs(w, http.StatusOK, "application/json", json.Marshal, inCamelCase(treeOf(reflect.ValueOf(out), epoch)))
}

// CamelRPC is JSON for the services whose names begin in lower case.
var CamelRPC Protocol = camelRPC{}

type camelRPC struct{ awsJSON }

func (camelRPC) encode(w http.ResponseWriter, _ string, _ Operation, out any) {
	writeAs(w, http.StatusOK, "application/x-amz-json-1.1", json.Marshal, inCamelCase(treeOf(reflect.ValueOf(out), epoch)))
}

func inCamelCase(tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		object := map[string]any{}
		for name, value := range tree {
			if name != "Tags" { // whose keys are data
				value = inCamelCase(value)
			}
			object[strings.ToLower(name[:1])+name[1:]] = value
		}
		return object
	case []any:
		for i, item := range tree {
			tree[i] = inCamelCase(item)
		}
	}
	return tree
}
