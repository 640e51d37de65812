package truth

import (
	"slices"
	"strings"
	"time"
)

const (
	// clockSkew is how far a node's clock can be from the Chef server's.
	clockSkew = 15 * time.Minute
	// putBackTries is how often a put-back must be tried before it is given up.
	putBackTries = 3
)

// Registration is one name in one Chef organization.
type Registration struct {
	Organization, Name string
	// Node and Client are nil where there is none. They are replaced, never edited.
	Node   *Node
	Client *Client
	// Namesake is the machine whose ID, host name or name tag this is, if any.
	Namesake *Machine
	// Disturbed is set once it has been tagged, rekeyed or shared, which can rightly end an event as kept.
	Disturbed bool
	// Snapshots holds the client key in each snapshot that the ledger has of it.
	Snapshots []string
}

// Node is a Chef node.
type Node struct {
	SavedBy   *Machine
	CheckedIn time.Time
	Keep      bool
	// Huge nodes do not fit the ledger.
	Huge bool
}

// Client is a Chef client.
type Client struct {
	Key string
	// Reserved is set for a validator and for Sexton's own client.
	Reserved bool
}

func (r *Registration) id() string { return r.Name + " in " + r.Organization }

func (w *World) usesChef(m *Machine) bool {
	return m.Alive() || m.State == ShuttingDown && !w.AtShuttingDown
}

// user returns a live machine that holds the client's key or saved the node last.
func (w *World) user(r *Registration) *Machine {
	if r.Namesake != nil && w.uses(r.Namesake, r) {
		return r.Namesake
	}
	for _, m := range w.Machines {
		if w.uses(m, r) {
			return m
		}
	}
	return nil
}

func (w *World) uses(m *Machine, r *Registration) bool {
	return w.usesChef(m) && (r.Client != nil && m.Key == r.Client.Key || r.Node != nil && r.Node.SavedBy == m)
}

// bakedIn is the stated limit: the user is a clone with the key of the machine
// that the node is named after, and the node does not show it.
func (r *Registration) bakedIn(user *Machine) bool {
	original := r.Namesake
	if original == nil || user == original || user.Key != original.Key {
		return false
	}
	if r.Node == nil || r.Node.SavedBy == original {
		return true
	}
	return !user.Records && (original.Ended.IsZero() || !r.Node.CheckedIn.After(original.Ended.Add(clockSkew)))
}

func (w *World) againstDeregistration(r *Registration) objections {
	o, user := w.always(), w.user(r)
	o.add(r.Node != nil && r.Node.Keep, "it is tagged to keep")
	o.add(r.Client != nil && r.Client.Reserved, "it is a validator or Sexton's own client")
	o.add(user != nil && !r.bakedIn(user), "a live machine uses it")
	o.add(r.Client != nil && len(r.Snapshots) > 0 && !slices.Contains(r.Snapshots, r.Client.Key),
		"no snapshot has its key")
	return o
}

func (w *World) deregisters(c Call, r *Registration) (raced bool) {
	if len(r.Snapshots) == 0 {
		w.Violate("%s: deregister %s with no snapshot", c.Name, r.id())
	}
	if user := w.user(r); user != nil && r.bakedIn(user) {
		w.Excused["baked-in key"]++
	}
	if r.Node != nil && !c.Operator && !r.Disturbed && !r.Node.SavedBy.Vouched {
		w.count(c, r.id())
	}
	return w.judge(c, question{"deregister", r.id()}, w.againstDeregistration(r))
}

// DeletesClient judges a call that is about to delete the client.
func (w *World) DeletesClient(c Call, r *Registration) {
	c.lastClient, c.lastClientSent = r, c.Sent
	w.deregisters(c, r)
}

// DeletesNode judges a call that is about to delete the node. A node that
// follows its client at once is dated by that first delete: its reply shows any
// later change, and then both must be put back.
func (w *World) DeletesNode(c Call, r *Registration, answered bool) {
	withClient := c.lastClient == r
	if withClient {
		c.Sent, c.lastClient = c.lastClientSent, nil
	}
	inUse := r.Node.Keep || w.usesChef(r.Node.SavedBy) && !r.bakedIn(r.Node.SavedBy)
	switch raced := w.deregisters(c, r); {
	case raced && inUse && answered:
		c.owed = append(c.owed, debt{r, withClient})
	case raced && inUse:
		w.Excused["race with a lost reply"]++
	}
}

// debt is a node, and perhaps its client, that must be put back.
type debt struct {
	*Registration
	withClient bool
}

func (w *World) collect(inv *Invocation, d debt) {
	admitted := slices.ContainsFunc(inv.Decisions, func(x Decision) bool {
		return x.Target == d.Name && x.Reason == "put-back-failed"
	})
	switch {
	case inv.Restored[d.id()+" node"] && (inv.Restored[d.id()+" client"] || !d.withClient):
		w.Excused["race put back"]++
	case inv.Died:
		w.Excused["race with a death"]++
	case admitted && (inv.RestoresFailed >= putBackTries || inv.Denied):
		w.Excused["race with every put-back refused"]++
	default:
		w.Violate("%s: %s changed before its delete, and was not put back", inv.Name, d.id())
	}
}

// Restores notes that a put-back of the "node" or the "client" reached the server.
func (inv *Invocation) Restores(r *Registration, what string) {
	if inv.Restored == nil {
		inv.Restored = map[string]bool{}
	}
	inv.Restored[r.id()+" "+what] = true
}

func (w *World) leftoverRegistrations() []string {
	var left []string
	for _, r := range w.Registrations {
		claimed := slices.ContainsFunc(w.Machines, func(m *Machine) bool { return m.Alive() && m.Goes == r.Name })
		if (r.Node != nil || r.Client != nil) && !claimed && w.user(r) == nil &&
			len(w.againstDeregistration(r)) == 0 && r.provable() {
			left = append(left, r.id())
		}
	}
	return left
}

// provable reports whether an event or a sweep had the means to tie it to a dead machine.
func (r *Registration) provable() bool {
	holdsID := r.Namesake != nil && strings.Contains(r.Name, r.Namesake.ID)
	if r.Node != nil {
		saver := r.Node.SavedBy
		if r.Node.Huge || saver.Foreign || holdsID && saver != r.Namesake || r.Client != nil && r.Client.Key != saver.Key {
			return false
		}
		if saver.Records {
			return true
		}
	}
	if r.Disturbed || r.Namesake == nil {
		return false
	}
	return holdsID && r.Namesake.Announced[Chef] || r.Namesake.NameTagged && r.Namesake.Heard[Chef]
}
