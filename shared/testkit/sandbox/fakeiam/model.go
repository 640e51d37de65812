// Package fakeiam shows the roles that AWS makes when an account first uses a service.
package fakeiam

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

// Service is its name in IAM.
const Service = "iam"

// RoleMaker is the model of a service that makes a role of its own.
type RoleMaker interface{ HasRole(name string) bool }

// Model is one account's IAM.
type Model struct {
	scope  gate.Scope
	makers []RoleMaker
}

// New returns an IAM that has only the roles of these services.
func New(scope gate.Scope, makers ...RoleMaker) *Model { return &Model{scope: scope, makers: makers} }

// GetRole has the SDK's signature.
func (m *Model) GetRole(_ context.Context, in *iam.GetRoleInput, _ ...func(*iam.Options)) (*iam.GetRoleOutput, error) {
	if !slices.ContainsFunc(m.makers, func(maker RoleMaker) bool { return maker.HasRole(aws.ToString(in.RoleName)) }) {
		return nil, wire.Errorf("NoSuchEntity", "The role with name %s cannot be found.", aws.ToString(in.RoleName))
	}
	return &iam.GetRoleOutput{Role: &types.Role{RoleName: in.RoleName}}, nil
}

// Handler serves GetRole behind g.
func (m *Model) Handler(g *gate.Gate) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protocol, action, body := wire.Inspect(r)
		service := wire.Service{Name: Service, Protocol: protocol, Gate: g, Status: map[string]int{"NoSuchEntity": 404}}
		form, err := url.ParseQuery(string(body))
		if err != nil || action != "GetRole" {
			service.Fail(w, wire.Unsupportedf("the call %s", action))
			return
		}
		name := form.Get("RoleName")
		call := gate.Call{Action: action, Resource: "arn:aws:iam::" + m.scope.Account + ":role/" + name}
		service.Guard(w, r, func() gate.Call { return call }, func(w http.ResponseWriter) {
			if _, err := m.GetRole(r.Context(), &iam.GetRoleInput{RoleName: &name}); err != nil {
				service.Fail(w, err)
				return
			}
			wire.Write(w, http.StatusOK, "text/xml", fmt.Appendf(nil,
				"<GetRoleResponse><GetRoleResult><Role><RoleName>%s</RoleName></Role></GetRoleResult></GetRoleResponse>", name))
		})
	})
}
