package puppet

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/imaged"
	"github.com/sexton/sexton/shared/cleaners/registry"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/puppetapi"
)

var guards = cleanup.ListGuards(notInfrastructure, tied, noRunSince, ownFacts, puppetDBCurrent, silent, notImaged)

var notInfrastructure = cleanup.Guard[judging]{
	Name: "not-infrastructure",
	Rule: "It is not the CA's, a server's or Sexton's own, and was never seen to pass on another node's facts, " +
		"or with the service `puppetserver` or `puppetdb` in its catalog.",
	Reasons: []cleanup.ReasonHelp{
		{Code: Infrastructure, Outcome: cleanup.Kept, Meaning: "It is the CA's, a server's or Sexton's."},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		name, certificate := j.Ref.ID, cmp.Or(j.Certificate, &puppetapi.Certificate{})
		another := slices.IndexFunc(certificate.AltNames, func(alt string) bool { return !strings.EqualFold(alt, name) })
		switch {
		case name == j.self:
			return cleanup.Keep(Infrastructure, "it is Sexton's own")
		case name == "ca" || certificate.Privileged:
			return cleanup.Keep(Infrastructure, "it is the CA's, or has pp_cli_auth")
		case isHost(name, j.Ref.Organization) || isHost(name, j.puppetDB):
			return cleanup.Keep(Infrastructure, "it has the name of a server in the secret")
		case another >= 0:
			return cleanup.Keep(Infrastructure, "it is also valid for %.100q, as a server's is", certificate.AltNames[another])
		case j.use.Served != "":
			return cleanup.Keep(Infrastructure, "it has passed on the facts of %.100q, as a compiler does", j.use.Served)
		case j.use.Service != "":
			return cleanup.Keep(Infrastructure, "its catalog runs the service %.40q", j.use.Service)
		}
		return cleanup.Pass("it is an agent's")
	},
}

func isHost(name, address string) bool {
	u, err := url.Parse(address)
	return err == nil && strings.EqualFold(u.Hostname(), name)
}

var tied = cleanup.Guard[judging]{
	Name: "tied",
	Rule: "Its name or `pp_instance_id` holds the ID; or its name was the instance's, and it was signed " +
		"while that lived.",
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		what, when, latest := "last ran", j.use.LastRun, j.goneBy.Add(lateRun)
		if j.Certificate != nil {
			what, when, latest = "was signed", j.Certificate.NotBefore.Add(backdating), j.owner.Ended
		}
		switch named := j.instance(); {
		case named != "" && !cleanup.ValidInstanceID(named):
			return cleanup.Keep(registry.OtherInstance, "its pp_instance_id, %.60q, is no EC2 instance's", named)
		case j.byID:
			return cleanup.Pass("its name or pp_instance_id holds %s", j.owner.ID)
		case !j.owner.HadName(j.Ref.ID) || j.owner.Launched.IsZero():
			return cleanup.Keep(cleanup.NoEvidence, "the roster does not show that %s had this name", j.owner.ID)
		case when.Before(j.owner.Launched) || when.After(latest):
			return cleanup.Keep(registry.OtherInstance,
				"it %s at %s, outside the life of %s", what, cleanup.Stamp(when), j.owner.ID)
		}
		return cleanup.Pass("%s had its name, and it %s while that lived", j.owner.ID, what)
	},
}

var noRunSince = cleanup.Guard[judging]{
	Name: "no-run-since",
	Rule: "PuppetDB has never shown a run more than five minutes after the end, or another machine's since " +
		"the signing.",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: RanSince, Outcome: cleanup.Kept,
			Meaning: "PuppetDB shows a run since the instance ended, or by another machine under the same name.",
		},
	},
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		if j.use.LastRun.After(j.goneBy.Add(lateRun)) {
			return cleanup.Keep(RanSince, "it ran at %s, so another machine has its key", cleanup.Stamp(j.use.LastRun))
		}
		if other := j.sharer(); other != "" {
			return cleanup.Keep(RanSince, "%.40q ran with another certificate of this name, which would be revoked too", other)
		}
		return cleanup.Pass("no later run is known")
	},
}

// sharer is a machine that has run under the name, with a certificate of its own, since this one was signed.
func (j judging) sharer() string {
	if j.Certificate == nil || j.use.Instance == j.Certificate.Instance ||
		!j.use.LastRun.After(j.Certificate.NotBefore.Add(backdating)) {
		return ""
	}
	return j.use.Instance
}

// ownFacts is needed because a key can move before the end, to a machine that is then stopped or seldom runs.
// A site can block EC2's facts, so their lack counts only where nothing but a name ties the certificate.
var ownFacts = cleanup.Guard[judging]{
	Name: "own-facts",
	Rule: "Its last facts name no other instance. If only its name ties it, they name this one.",
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		switch ranOn := j.use.RanOn; {
		case j.use.LastRun.IsZero():
			return cleanup.Pass("no facts are known")
		case ranOn == "" && j.byID:
			return cleanup.Pass("its last facts name no instance")
		case ranOn == "":
			return cleanup.Keep(registry.OtherInstance,
				"only its name ties it, and its last facts have none of EC2's, so it may be another machine's")
		case ranOn != j.owner.ID:
			return cleanup.Keep(registry.OtherInstance, "its last facts came from another instance, %.40q", ranOn)
		}
		return cleanup.Pass("its last facts came from %s", j.owner.ID)
	},
}

// puppetDBCurrent is needed because every node is silent in a PuppetDB that is cut off or behind.
var puppetDBCurrent = cleanup.Guard[judging]{
	Name:  "puppetdb-current",
	Rule:  "If only its name ties it, PuppetDB has heard from another node since the grace ended.",
	Force: "counts from the instance's end",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: PuppetDBSilent, Outcome: cleanup.Kept,
			Meaning: "PuppetDB has heard from no other node lately, so its silence proves nothing. The sweep looks again.",
		},
	},
	Check: func(j judging, now time.Time) cleanup.Verdict {
		if j.byID || j.use.LastRun.IsZero() {
			return cleanup.Pass("nothing rests on PuppetDB's silence")
		}
		// What is later than the node's own last run came from another node.
		heardSince := func(t time.Time) bool { return j.lastHeard.After(t) && j.lastHeard.After(j.use.LastRun) }
		const saw = "only its name ties it, and PuppetDB has heard from no other node since %s"
		switch {
		case heardSince(j.graceEnd), j.work.Force && heardSince(j.goneBy):
			return cleanup.Pass("PuppetDB heard from another node at %s", cleanup.Stamp(j.lastHeard))
		case j.work.Force:
			return cleanup.Keep(PuppetDBSilent, saw, cleanup.Stamp(j.goneBy))
		case now.Before(j.graceEnd):
			return cleanup.Wait(j.graceEnd, cleanup.Grace,
				"only its name ties it, so PuppetDB must hear from another node after its grace ends at %s",
				cleanup.Stamp(j.graceEnd))
		case j.work.Origin == cleanup.FromEvent && now.Before(j.graceEnd.Add(listenFor)):
			again := now.Add(max(now.Sub(j.graceEnd), time.Minute))
			return cleanup.Wait(again, PuppetDBSilent, saw, cleanup.Stamp(j.graceEnd))
		}
		return cleanup.Keep(PuppetDBSilent, saw, cleanup.Stamp(j.graceEnd))
	},
}

// silent is needed because names are reused, and only PuppetDB can show that nobody runs under one.
var silent = cleanup.Guard[judging]{
	Name:  "silent",
	Rule:  "If only its name ties it, there is a PuppetDB, and that has seen it run.",
	Force: "waives",
	Check: func(j judging, _ time.Time) cleanup.Verdict {
		switch {
		case j.byID:
			return cleanup.Pass("it is tied by the ID")
		case !j.use.LastRun.IsZero():
			return cleanup.Pass("PuppetDB shows no run since %s", cleanup.Stamp(j.use.LastRun))
		case j.work.Force:
			return cleanup.Pass("only its name ties it; waived")
		case j.puppetDB == "":
			return cleanup.Keep(cleanup.NoEvidence, "only its name ties it, and there is no PuppetDB to ask").Forcible()
		}
		return cleanup.Keep(cleanup.NoEvidence, "only its name ties it, and PuppetDB has never seen it run").Forcible()
	},
}

var notImaged = cleanup.Guard[judging]{
	Name: "not-imaged",
	Rule: "No live instance without a certificate of its own runs from an image of the instance, or has its root " +
		"volume or one made from its snapshots. Copies count, in every covered scope and in the account's other " +
		"regions. None is shared outside the cover, or was when it was last seen. No image, backups aside, is " +
		"under seven days old.",
	Force: "waives the sharing, the seven days, an uncovered region's answer and a fleet's backups",
	Reasons: []cleanup.ReasonHelp{
		{
			Code: imaged.KeyInImage, Outcome: cleanup.Kept,
			Meaning: "The instance's key may be in use from an image or from its root volume. The sweep looks again.",
		},
	},
	Check: func(j judging, now time.Time) cleanup.Verdict {
		return j.trail.Judge(j.work, j.owner.ID, "certificate", now)
	},
}
