package chefapi

import (
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
)

// The kinds of Chef object. As a target, a node stands for its client too.
const (
	NodeKind   cleanup.Kind = "node"
	ClientKind cleanup.Kind = "client"
)

const (
	maxNameLength   = 255
	clientNameChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
)

var (
	// Nodes describes Chef nodes.
	Nodes = cleanup.ResourceType{
		Kind: NodeKind, Noun: "Chef node", Bare: true, Valid: ValidNodeName, Organization: TidyURL,
	}
	// Clients describes Chef clients.
	Clients = cleanup.ResourceType{Kind: ClientKind, Noun: "Chef client", Valid: ValidClientName, Organization: TidyURL}
)

// ValidNodeName reports whether a node's name is safe in a path or a query.
func ValidNodeName(name string) bool { return validName(name, clientNameChars+":") }

// ValidClientName is ValidNodeName for a client, whose name has no colon.
func ValidClientName(name string) bool { return validName(name, clientNameChars) }

// validName refuses "." and "..". Chef admits them, and in a URL they name the
// whole collection and the organization.
func validName(name, chars string) bool {
	return name != "" && strings.Trim(name, chars) == "" && len(name) <= maxNameLength && name != "." && name != ".."
}

func objectType(kind cleanup.Kind) cleanup.ResourceType {
	if kind == ClientKind {
		return Clients
	}
	return Nodes
}
