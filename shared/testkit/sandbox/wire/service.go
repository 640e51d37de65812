// Package wire is the server's side of the AWS protocols. It turns a model
// whose methods have the SDK's signatures into an http.Handler behind a gate.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/aws/smithy-go"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

// Service serves a model's operations over one protocol.
type Service struct {
	// Name is the service's IAM prefix.
	Name       string
	Protocol   Protocol
	Gate       *gate.Gate
	Operations map[string]Operation
	// Status gives the HTTP status of error codes for which it is not 400.
	Status map[string]int
}

// Operation is one method of a model.
type Operation struct {
	newInput func() any
	describe func(in any) gate.Call
	invoke   func(ctx context.Context, in any) (any, error)
	request  *smithy.Schema
	result   *smithy.Schema
	route    string
}

// Op wraps a method. Describe names the resource that an input acts on; nil means "*".
func Op[I, O, Option any](
	method func(context.Context, *I, ...Option) (*O, error), describe func(*I) gate.Call,
) Operation {
	return Operation{
		newInput: func() any { return new(I) },
		invoke:   func(ctx context.Context, in any) (any, error) { return method(ctx, in.(*I)) },
		describe: func(in any) gate.Call {
			if describe == nil {
				return gate.Call{}
			}
			return describe(in.(*I))
		},
	}
}

// Shapes gives the SDK's schemas, from which EC2Query takes the names on the wire.
func (o Operation) Shapes(request, result *smithy.Schema) Operation {
	o.request, o.result = request, result
	return o
}

// Route gives the method and path under which RESTJSON serves the operation.
// A segment in braces names the input field that it fills.
func (o Operation) Route(route string) Operation {
	o.route = route
	return o
}

func (s Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := readBody(r)
	action := s.Protocol.action(r, body, s.Operations)
	op, ok := s.Operations[action]
	if !ok {
		s.Fail(w, Unsupportedf("the call %s", action))
		return
	}
	in := op.newInput()
	if err := s.Protocol.decode(r, body, op, in); err != nil {
		s.Fail(w, err)
		return
	}
	describe := func() gate.Call {
		call := op.describe(in)
		call.Action = action
		return call
	}
	s.Guard(w, r, describe, func(w http.ResponseWriter) {
		out, err := op.invoke(r.Context(), in)
		if err != nil {
			s.Fail(w, err)
			return
		}
		s.Protocol.encode(w, action, op, out)
	})
}

// Guard takes a request through the gate, and answers it with reply or with a
// fault in the service's own shape. The request's body must have been read, or
// the server would not notice a client that gives up.
func (s Service) Guard(
	w http.ResponseWriter, r *http.Request, describe func() gate.Call, reply func(http.ResponseWriter),
) {
	signer := SignerOf(r)
	var call gate.Call
	fault := s.Gate.Enter(r.Context(), func() gate.Call {
		call = describe()
		call.Service, call.Caller, call.Role, call.Scope = s.Name, signer.Caller, signer.Role, signer.Scope
		if call.Resource == "" {
			call.Resource = "*"
		}
		for i := range call.Also {
			also := &call.Also[i]
			also.Service, also.Action = call.Service, cmp.Or(also.Action, call.Action)
			also.Caller, also.Role, also.Scope = call.Caller, call.Role, call.Scope
		}
		return call
	})
	if fault == gate.None {
		reply(w)
		return
	}
	if fault == gate.Blank {
		Write(w, http.StatusOK, r.Header.Get("Content-Type"), nil)
		return
	}
	if fault == gate.LoginPage {
		Write(w, http.StatusOK, "text/html", []byte("<html><body>Sign in to use this network.</body></html>"))
		return
	}
	if fault == gate.FailAfter {
		reply(httptest.NewRecorder())
	}
	s.Protocol.fail(w, failureOf(FaultError(call, fault), refusalFor(s.Name, fault).status))
}

// Fail answers with err, and reports it to the gate if the sandbox is at fault.
func (s Service) Fail(w http.ResponseWriter, err error) {
	f := failureOf(err, http.StatusBadRequest)
	if status, ok := s.Status[f.code]; ok {
		f.status = status
	}
	if f.code == UnsupportedCode {
		s.Gate.Report(s.Name + ": " + f.message)
	}
	s.Protocol.fail(w, f)
}

// Inspect reads a request for a handler that has no Operations. It returns the
// protocol, the action and the body, which can then be read again.
func Inspect(r *http.Request) (Protocol, string, []byte) {
	body := readBody(r)
	protocol := RESTJSON
	switch {
	case r.Header.Get("X-Amz-Target") != "":
		protocol = JSON
	case r.Header.Get("Smithy-Protocol") != "":
		protocol = CBOR
	case strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded"):
		protocol = awsQuery{}
	}
	return protocol, protocol.action(r, body, nil), body
}

// readBody ignores a failed read: the client is gone, and a cut body does not decode.
func readBody(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}
