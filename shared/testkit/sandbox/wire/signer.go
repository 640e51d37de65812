package wire

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/internal/ids"
)

// Signer is who signed a request, and for what. An access key ID is CALLER in the home's
// account, and CALLER@ACCOUNT in any other. A session token is ROLE/SESSION.
type Signer struct {
	gate.Scope
	Caller, Service string
	Role, Session   string
}

// SignerOf reads a request's credentials. An unsigned request is at home, with no caller.
// The signature itself is not checked.
func SignerOf(r *http.Request) Signer {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	parts := strings.SplitN(credential, "/", 5)
	if len(parts) < 5 {
		return Signer{Scope: ids.Home}
	}
	caller, account, _ := strings.Cut(parts[0], "@")
	role, session, _ := strings.Cut(r.Header.Get("X-Amz-Security-Token"), "/")
	return Signer{
		Scope:  gate.Scope{Account: cmp.Or(account, ids.Account), Region: parts[2]},
		Caller: caller, Service: parts[3], Role: role, Session: session,
	}
}

// ARN returns the identity behind the credentials.
func (s Signer) ARN() string {
	if s.Role != "" {
		return "arn:aws:sts::" + s.Account + ":assumed-role/" + s.Role + "/" + s.Caller
	}
	return "arn:aws:iam::" + cmp.Or(s.Account, ids.Account) + ":user/" + s.Caller
}
