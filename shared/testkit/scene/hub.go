package scene

import (
	"maps"
	"testing"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/testkit/rig"
)

// The further accounts and the further region of NewHub.
const (
	AccountA    = "111111111111"
	AccountB    = "222222222222"
	OtherRegion = "eu-west-1"
)

// Three of NewHub's six scopes.
var (
	MemberA    = cleanup.Scope{Account: AccountA, Region: OtherRegion}
	MemberB    = cleanup.Scope{Account: AccountB, Region: rig.Home.Region}
	HomeAbroad = cleanup.Scope{Account: rig.Home.Account, Region: OtherRegion}
)

// NewHub is New for a hub of three accounts in two regions, which enforces in all unless env says otherwise.
func NewHub(t *testing.T, env rig.Env) World {
	t.Helper()
	hub := rig.Env{
		"SEXTON_ACCOUNTS": AccountA + "," + AccountB, "SEXTON_REGIONS": OtherRegion, "SEXTON_ENFORCE_IN": "all",
	}
	maps.Copy(hub, env)
	w := New(t, hub)
	for _, account := range []string{rig.Home.Account, AccountA, AccountB} {
		w.Join(account)
	}
	return w
}

// In returns the same world, in which every step acts in another scope.
func (w World) In(scope cleanup.Scope) World { return World{Rig: w.Rig.In(scope), T: w.T} }

func (w World) engine(name cleanup.Function) *engine.Engine {
	w.T.Helper()
	e, err := w.Engine(w.T.Context(), name)
	w.Must(err)
	return e
}
