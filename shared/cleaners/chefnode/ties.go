package chefnode

import (
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/clients/instance"
)

// proof is how firmly a name is tied to the instance.
type proof int

const (
	none proof = iota
	weak
	strong
)

func holdsID(name, instanceID string) bool {
	return strings.Contains(name, instanceID) && slices.Contains(instance.WholeIDsIn(name), instanceID)
}

// holdsDigits leaves out short IDs, whose eight digits could be anything.
func holdsDigits(name, instanceID string) bool {
	digits := strings.TrimPrefix(instanceID, "i-")
	return len(digits) == instance.LongIDDigits && strings.Contains(strings.ToLower(name), digits)
}

func (s *candidate) proof() proof {
	p, _ := s.explainProof()
	return p
}

func (s *candidate) explainProof() (proof, string) {
	records := s.recorded() == s.instanceID
	switch {
	case s.instanceID == "":
	case holdsID(s.name, s.instanceID):
		return strong, "its name holds " + s.instanceID
	case records && s.namedByEC2():
		return strong, "it records " + s.instanceID + " and has that machine's name"
	case records:
		// Clones of an image with a baked-in key all save to one node, and may share a host name too.
		return weak, "it records " + s.instanceID + " under a name that EC2 did not give that instance"
	case holdsDigits(s.name, s.instanceID):
		return weak, "its name holds the digits of " + s.instanceID
	case s.provisioned() == s.instanceID:
		return weak, "only chef-provisioning's reference ties it to " + s.instanceID
	case s.name == s.labels.Node:
		return weak, "only the " + s.Settings.NameTag + " tag of " + s.instanceID + " points to it"
	}
	return none, "nothing ties it to a terminated instance"
}

// namedByEC2 reports whether the name is one that an image cannot have carried:
// the host name that EC2 gave the instance, or one of its tags.
func (s *candidate) namedByEC2() bool {
	isHost := slices.ContainsFunc(s.node.Hostnames, func(host string) bool { return instance.SameHost(s.name, host) })
	for _, tag := range []string{s.labels.Node, s.labels.Name} {
		if strings.EqualFold(s.name, tag) || isHost && instance.SameHost(s.name, tag) {
			return true
		}
	}
	return instance.SameHost(s.name, s.node.LocalHostname)
}

// taggedOnly reports whether the instance's tag is the whole tie.
func (s *candidate) taggedOnly() bool {
	return s.proof() == weak && s.recorded() == "" && s.provisioned() != s.instanceID &&
		!holdsDigits(s.name, s.instanceID)
}

// related is false for a false hit.
func (s *candidate) related() bool { return !s.missing() && s.proof() != none }
