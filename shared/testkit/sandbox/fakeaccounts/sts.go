package fakeaccounts

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
	"github.com/sexton/sexton/shared/testkit/sandbox/wire"
)

const (
	callerIdentity = `<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
<GetCallerIdentityResult><Arn>%s</Arn><UserId>%s</UserId><Account>%s</Account></GetCallerIdentityResult>
</GetCallerIdentityResponse>`
	assumedRole = `<AssumeRoleResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleResult>
<AssumedRoleUser><Arn>%s</Arn></AssumedRoleUser><Credentials><AccessKeyId>%s</AccessKeyId>
<SecretAccessKey>dummy</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials>
</AssumeRoleResult></AssumeRoleResponse>`
)

// STS serves GetCallerIdentity and AssumeRole, behind g.
func (m *Model) STS(g *gate.Gate) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protocol, action, body := wire.Inspect(r)
		service, signer := wire.Service{Name: gate.STS, Protocol: protocol, Gate: g}, wire.SignerOf(r)
		form, _ := url.ParseQuery(string(body)) // a broken form has no action
		if action != "GetCallerIdentity" && action != "AssumeRole" {
			service.Fail(w, wire.Unsupportedf("the call %s", action))
			return
		}
		describe := func() gate.Call { return gate.Call{Action: action, Resource: form.Get("RoleArn")} }
		service.Guard(w, r, describe, func(w http.ResponseWriter) {
			if action == "AssumeRole" {
				m.assume(w, service, signer, form)
				return
			}
			reply(w, callerIdentity, signer.ARN(), signer.Caller, signer.Account)
		})
	})
}

func reply(w http.ResponseWriter, format string, texts ...string) {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = html.EscapeString(text)
	}
	wire.Write(w, http.StatusOK, "text/xml", fmt.Appendf(nil, format, args...))
}

func (m *Model) assume(w http.ResponseWriter, service wire.Service, signer wire.Signer, form url.Values) {
	defer m.lock()()
	service.Status = map[string]int{"AccessDenied": http.StatusForbidden}
	target, err := arn.Parse(form.Get("RoleArn"))
	lasts, _ := time.ParseDuration(cmp.Or(form.Get("DurationSeconds"), "3600") + "s") // unreadable is too short
	if err != nil || form.Get("RoleSessionName") == "" || lasts < 15*time.Minute || lasts > time.Hour {
		service.Fail(w, wire.Errorf("ValidationError", "RoleArn, RoleSessionName or DurationSeconds is invalid"))
		return
	}
	as := wire.Signer{
		Scope: gate.Scope{Account: target.AccountID}, Caller: signer.Caller, Role: path.Base(target.Resource),
	}
	// STS answers alike for a missing role, a role that does not trust the caller, and a suspended account.
	if trust := m.roles[role{as.Account, as.Role}]; trust == nil || m.shut(as.Account) || !trust(signer) {
		service.Fail(w, wire.Errorf("AccessDenied",
			"User: %s is not authorized to perform: sts:AssumeRole on resource: %s", signer.ARN(), target))
		return
	}
	ends, token := time.Now().Add(min(lasts, m.longest)), as.Role+"/"+strconv.Itoa(len(m.sessions))
	m.sessions = append(m.sessions, ends)
	reply(w, assumedRole, as.ARN(), as.Caller+"@"+as.Account, token, ends.UTC().Format(time.RFC3339))
}

func (m *Model) shut(account string) bool {
	return m.states[account] == types.AccountStateSuspended || m.states[account] == types.AccountStateClosed
}

// LimitSessions makes later sessions last d at most. One of no length has expired when it is first used.
func (m *Model) LimitSessions(d time.Duration) {
	defer m.lock()()
	m.longest = d
}

// Authenticate returns the error with which any service refuses the credentials, or nil.
func (m *Model) Authenticate(signer wire.Signer) error {
	defer m.lock()()
	if m.shut(signer.Account) {
		return wire.Errorf("AuthFailure", "AWS was not able to validate the provided access credentials")
	}
	if signer.Role == "" {
		return nil
	}
	n, err := strconv.ParseUint(signer.Session, 10, 32)
	if err != nil || int(n) >= len(m.sessions) || !time.Now().Before(m.sessions[n]) {
		return wire.Errorf("ExpiredToken", "The security token included in the request is expired")
	}
	return nil
}
