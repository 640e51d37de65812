package chefnode

import "github.com/sexton/sexton/shared/cleanup"

// rules describes each guard, for the docs and the CLI.
var rules = []cleanup.Guard{
	{Name: "keep-tag", Rule: "It has no `sexton:keep`, in any letter case and with any value."},
	{Name: "instance-gone", Rule: "EC2 does not show the instance alive. Stopped is alive."},
	{
		Name: "tied",
		Rule: "The name holds the instance's ID, the node's automatic attributes record it, or the instance's " +
			"name tag points to it and to nothing in another organization.",
		Force: "waives",
	},
	{Name: "same-instance", Rule: "Neither the name nor the node names another instance."},
	{Name: "ordinary-client", Rule: "The client is neither a validator nor Sexton's own."},
	{
		Name: "silent-for-a-run",
		Rule: "Where the tie is weak, the node is not saved and the client gets no new key for one run " +
			"interval from Sexton's first look. A look that Chef fails starts the wait again.",
		Force: "waives the wait",
	},
	{
		Name: "silent-since-event",
		Rule: "A node that records no instance has not checked in since the instance ended, allowing 15 " +
			"minutes for its clock, nor since an earlier try's snapshot.",
	},
	{
		Name:  "this-account",
		Rule:  "With no event, and an instance that EC2 does not know: the node records this account and region.",
		Force: "waives if it records none",
	},
	{Name: "long-silent", Rule: "In the same case, it has not checked in for a day.", Force: "one run interval"},
	{
		Name: "unclaimed",
		Rule: "No live instance has that name, or its short host name, as its `Name`, name tag or private DNS " +
			"name. One that is shutting down counts, unless `SEXTON_CHEF_AT` is `shutting-down`. A claim is " +
			"a wait for an hour, and then `kept`.",
		Force: "waives",
	},
	{
		Name: "snapshot-fits",
		Rule: "A snapshot has been saved: the node less its automatic attributes, and the client's public key.",
	},
	{
		Name: "own-backup",
		Rule: "A snapshot has been saved: the node less its automatic attributes, and the client's public key.",
	},
	{Name: "same-key", Rule: "On a retry, the client still has the key in that snapshot."},
}
