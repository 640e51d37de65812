package simulation

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/puppet"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/puppetapi"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakepuppet"
	"github.com/sexton/sexton/shared/tests/simulation/truth"
)

// bystander stands for the rest of the fleet, which runs all the time.
const bystander = "bystander"

// puppetService is Puppet's CA and PuppetDB.
type puppetService struct{}

// puppetPosting is its part of a posting.
type puppetPosting struct {
	certificate fakepuppet.Certificate
	// office is set where its machine is outside EC2, and so has none of EC2's facts.
	office bool
	// cutOff is set while PuppetDB has heard from nobody since the machine's end.
	cutOff bool
	// purged is set once PuppetDB has forgotten its node.
	purged bool
}

func (puppetService) plots() []plot {
	return []plot{
		{"a Puppet server's certificate", nil, func(l *posting) {
			l.Protected = "it is a server's"
			if l.certificate.Privileged = l.w.chance(50); !l.certificate.Privileged {
				l.certificate.AltNames = []string{"puppet"}
			}
		}},
		{"a Puppet key moved to another machine", nil, (*posting).keyMoved},
		{"a Puppet key in an image", nil, (*posting).imaged},
		{"a Puppet key on a root volume that lives on", nil, (*posting).rootVolumeReused},
		{"a Puppet key that last ran on a stopped machine", nil, (*posting).ranElsewhere},
		{"a Puppet namesake that enrolled outside EC2", nil, (*posting).officeNamesake},
		{"a Puppet compiler with an agent's certificate", nil, (*posting).compiler},
		{"a PuppetDB that hears from nobody", nil, (*posting).unheard},
	}
}

func (puppetService) cleaner(inv *invocation, env cleanup.Env) cleanup.Cleaner {
	servers := puppetLink{inv.registries.puppet, inv}
	return adapted(inv, puppet.NewWith(servers, env, inv.images(30*time.Second)))
}

func (puppetService) write(l *posting) {
	server := l.w.registries.puppet
	l.Grace, l.ByName = time.Hour, !l.byID
	if l.byID {
		l.certificate.Instance = l.Owner.ID
	} else if server.DB == "" {
		l.Unproven = "only a name ties it, and there is no PuppetDB"
	}
	// With no sweep, nothing looks again once PuppetDB is back.
	l.Doubtful = l.Doubtful || l.ByName && l.w.puppetDBIsCutOff()
	server.Sign(l.host, l.certificate)
	if l.office {
		l.w.runPuppet(l.host, "")
	} else {
		l.w.runPuppet(l.host, l.Owner.ID)
	}
	l.ref = cleanup.Ref{Kind: puppetapi.Certificates.Kind, ID: l.host, Organization: puppetServer}
}

func (puppetService) present(l *posting) bool {
	certificate, active := l.w.registries.puppet.Has(l.host)
	return certificate && (active || l.purged)
}

// keyMoved has a machine outside EC2 run with the dead one's key, if that is still good.
func (l *posting) keyMoved() {
	l.afterEnd(l.Owner, func() {
		l.w.after(l.w.between(6*time.Minute, 25*time.Minute), func() {
			if server := l.w.registries.puppet; !l.Gone && server.DB != "" {
				l.w.happen("a run with a dead machine's key", l.Name)
				l.Moved, l.Doubtful = true, true
				l.w.runPuppet(l.host, "")
			}
		})
	})
}

// runPuppet is a run on an instance, or outside EC2. Any run shows that PuppetDB hears.
func (w *world) runPuppet(name, instanceID string) {
	for _, l := range w.registries.postings {
		if l.cutOff {
			l.cutOff, l.Unproven = false, ""
		}
	}
	w.registries.puppet.RunOn(name, instanceID)
}

func (w *world) puppetDBIsCutOff() bool {
	return slices.ContainsFunc(w.registries.postings, func(l *posting) bool { return l.cutOff })
}

// withPuppetDB makes a change halfway through the machine's life, if there is a PuppetDB to show it.
func (l *posting) withPuppetDB(change func()) {
	l.w.after(l.life/2, func() {
		if l.w.registries.puppet.DB != "" {
			change()
		}
	})
}

func (l *posting) ranElsewhere() {
	w := l.w
	l.withPuppetDB(func() {
		other := w.machine()
		w.enrol(other, fakeec2.Instance{})
		w.happen("a run on another instance", l.Name)
		l.Protected = "its key last ran on a machine that can start again"
		w.runPuppet(l.host, other.ID)
		w.after(time.Minute, func() { w.stop(other) })
	})
}

func (l *posting) officeNamesake() {
	if l.w.registries.puppet.DB != "" {
		l.byID, l.office, l.Protected = false, true, "it is a namesake's outside EC2"
	}
}

func (l *posting) compiler() {
	l.withPuppetDB(func() {
		l.w.happen("facts passed on by a compiler", l.Name)
		l.Protected = "it is a compiler's"
		client := "client-of-" + l.host
		l.w.runPuppet(client, "")
		l.w.registries.puppet.StoreFacts(client, fakepuppet.Facts{Compiler: l.host})
	})
}

// unheard cuts PuppetDB off from the fleet at the machine's end, for longer than the grace.
func (l *posting) unheard() {
	w := l.w
	l.byID = false
	l.afterEnd(l.Owner, func() {
		if w.registries.puppet.DB == "" {
			return
		}
		w.happen("PuppetDB is cut off", l.Name)
		l.cutOff, l.Unproven = true, "only a name ties it, and PuppetDB has heard from nobody since the end"
		for _, other := range w.registries.postings {
			other.Doubtful = other.Doubtful || other.ByName
		}
		w.after(w.between(70*time.Minute, 3*time.Hour), func() { w.runPuppet(bystander, "") })
	})
}

func (l *posting) imaged() {
	w := l.w
	w.after(l.life/2, func() {
		w.happen("an image of a Puppet machine", l.Owner.ID)
		image := w.ec2.AddImage(fakeec2.Image{State: fakeec2.ImageAvailable, SourceInstanceID: l.Owner.ID})
		if l.Imaged, l.Doubtful = second(), true; w.chance(50) {
			l.Protected = "a clone runs with its key"
			w.enrol(w.machine(), fakeec2.Instance{ImageID: image})
		}
	})
}

// puppetLink is Puppet and PuppetDB as one invocation reaches them.
type puppetLink struct {
	*fakepuppet.Model
	inv *invocation
}

func (puppetLink) Addresses(context.Context) ([]string, error) { return []string{puppetServer}, nil }

func (p puppetLink) Use(_ context.Context, _ string, call func(puppetapi.API) error) error {
	return call(p)
}

func (p puppetLink) Certnames(
	ctx context.Context, enough func(string) bool, read map[string]string,
) (map[string]string, error) {
	return ask(ctx, p.inv, reading("puppet", "Certnames"),
		func() (map[string]string, error) { return p.Model.Certnames(ctx, enough, read) })
}

func (p puppetLink) Certificate(ctx context.Context, name string) (*fakepuppet.Certificate, error) {
	return ask(ctx, p.inv, reading("puppet", "Certificate"),
		func() (*fakepuppet.Certificate, error) { return p.Model.Certificate(ctx, name) })
}

func (p puppetLink) Node(ctx context.Context, name string) (*fakepuppet.Node, error) {
	return ask(ctx, p.inv, reading("puppet", "Node"), func() (*fakepuppet.Node, error) { return p.Model.Node(ctx, name) })
}

func (p puppetLink) Activity(ctx context.Context, name string) (*fakepuppet.Node, error) {
	return ask(ctx, p.inv, reading("puppet", "Node"),
		func() (*fakepuppet.Node, error) { return p.Model.Activity(ctx, name) })
}

func (p puppetLink) ServedBy(ctx context.Context, names ...string) (string, error) {
	return ask(ctx, p.inv, reading("puppet", "ServedBy"),
		func() (string, error) { return p.Model.ServedBy(ctx, names...) })
}

func (p puppetLink) Servers(ctx context.Context) (map[string]string, error) {
	return ask(ctx, p.inv, reading("puppet", "Servers"), func() (map[string]string, error) { return p.Model.Servers(ctx) })
}

func (p puppetLink) LastHeard(ctx context.Context) (time.Time, error) {
	return ask(ctx, p.inv, reading("puppet", "LastHeard"), func() (time.Time, error) {
		if !p.inv.puppetDBIsCutOff() {
			p.Run(bystander)
		}
		return p.Model.LastHeard(ctx)
	})
}

func (p puppetLink) Revocations(ctx context.Context) (fakepuppet.Revocations, error) {
	return ask(ctx, p.inv, reading("puppet", "Revocations"),
		func() (fakepuppet.Revocations, error) { return p.Model.Revocations(ctx) })
}

// Clean reads the list of revocations as it is sent, and writes it as it takes effect.
func (p puppetLink) Clean(ctx context.Context, name string) error {
	finish := p.BeginClean()
	return order(ctx, p.inv, deleting("puppet", "Clean"), func() error {
		if lost := finish(name); lost > 0 {
			p.inv.truth.Violate("%s: cleaned %s during another's clean, whose revocation is lost", p.inv.Name, name)
		}
		return nil
	})
}

func (p puppetLink) Deactivate(ctx context.Context, name string, asOf time.Time) error {
	return order(ctx, p.inv, deleting("puppet", "Deactivate"), func() error { return p.Model.Deactivate(ctx, name, asOf) })
}

func TestACertificateStaysWhileItsKeyIsUsedAfterTheEnd(t *testing.T) {
	t.Parallel()
	play(t, truth.Puppet, func(w *world) func() {
		l := w.endingEntry(truth.Puppet)
		l.keyMoved()
		w.after(45*time.Minute, func() {
			w.happen("PuppetDB purges a node", l.Name)
			l.Protected, l.purged = "its key was seen to run after the end", true
			w.registries.puppet.Purge(l.host)
		})
		w.after(90*time.Minute, w.sweep)
		return func() {
			if !l.Moved || l.Gone {
				t.Errorf("its key was used: %t; it was revoked: %t", l.Moved, l.Gone)
			}
		}
	})
}

// The facts are the instance's own, so only the date of the signing shows that the key is not.
func TestACertificateStaysIfAnInstanceOnlyBorrowedItsNameAndKey(t *testing.T) {
	t.Parallel()
	play(t, truth.Puppet, func(w *world) func() {
		control, lent := w.endingEntry(truth.Puppet), w.newPosting()
		lent.Protected, lent.foreign, lent.byID, lent.life = "it is an older namesake's", true, false, 0
		lent.begin()
		borrower := w.machine()
		w.after(time.Minute, func() {
			w.enrol(borrower, fakeec2.Instance{Tags: map[string]string{"Name": lent.host}})
		})
		w.after(2*time.Minute, func() { w.runPuppet(lent.host, borrower.ID) })
		w.after(3*time.Minute, func() { w.terminate(borrower) })
		return func() {
			if lent.Gone || !control.Gone {
				t.Errorf("it was revoked: %t; the control was revoked: %t", lent.Gone, control.Gone)
			}
		}
	})
}

func TestInvocationsThatRevokeAtOnceLoseNoRevocation(t *testing.T) {
	t.Parallel()
	play(t, truth.Puppet, func(w *world) func() {
		w.endingEntry(truth.Puppet)
		for range 20 {
			l := w.newPosting()
			l.byID, l.Undated, l.life = true, false, time.Minute
			l.begin()
		}
		w.faults = func(op operation) fault { return slow.when(op.name == "Clean") }
		return func() {
			left := slices.ContainsFunc(w.registries.postings, func(l *posting) bool { return !l.Gone })
			if left || w.tally["concurrent invocations"] == 0 {
				t.Errorf("some are left: %t; invocations overlapped %d times", left, w.tally["concurrent invocations"])
			}
		}
	})
}
