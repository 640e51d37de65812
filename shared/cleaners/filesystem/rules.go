package filesystem

import "github.com/sexton/sexton/shared/cleanup"

// rules describes each guard, for the docs and the CLI.
var rules = []cleanup.Guard{
	{Name: "keep-tag", Rule: "It has no `sexton:keep`, in any letter case and with any value."},
	{Name: "owners-readable", Rule: "The whole `sexton:owned-by` tag can be read."},
	{Name: "owners-gone", Rule: "No owner is running, stopped or still shutting down."},
	{
		Name: "owners-seen",
		Rule: "Each owner was seen alive, by a sweep or through its termination event, after the file system " +
			"was made and after it was last cleared. So a typo, a restored backup and mount targets that " +
			"someone puts back are all safe.",
		Force: "waives",
	},
	{
		Name:  "efs-grace",
		Rule:  "The grace has passed since it was first seen ownerless. Any newer evidence of an owner restarts it.",
		Force: "waives",
	},
	{Name: "access-points-unkept", Rule: "None of the file system's access points has `sexton:keep`."},
	{
		Name: "access-points-ownerless",
		Rule: "None of them has a live or unreadable owner, or is in its own grace. One whose owner was never " +
			"seen has no grace of its own.",
		Force: "waives the grace",
	},
	{Name: "not-replicated", Rule: "It is neither the source nor the destination of a replication."},
	{
		Name:  "no-clients",
		Rule:  "CloudWatch shows no NFS client through the whole grace, and for ten minutes at least.",
		Force: "ten minutes",
	},
	{
		Name: "tag-spelling",
		Rule: "`sexton:delete-data` has no stray spaces, which IAM would refuse after the mount targets had gone.",
	},
	{
		Name: "file-system-keep-tag",
		Rule: "An access point goes alone, without 34 to 38, only if its file system has no `sexton:keep` and " +
			"has other owners or none.",
	},
	{
		Name: "own-owners",
		Rule: "An access point goes alone, without 34 to 38, only if its file system has no `sexton:keep` and " +
			"has other owners or none.",
	},
}
