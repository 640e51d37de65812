package simulation

// expected lists what a run must have seen for its silence to mean anything.
func expected(seeds int) []string {
	all := []string{
		// Faults.
		"a call " + string(deny), "an outage", "a failed batch entry", "a redelivery",
		"a lost event", "a late event", "a duplicate event", "an early event",
		"concurrent invocations", "overlapping sweeps", "a change in mid-invocation",
		"a launch that EC2 shows late", "a termination that EC2 shows late", "an image that EC2 shows late",
		"an image's end that EC2 shows late", "a stale search hit",

		// People.
		"a pause", "a resume", "an operator's run", "a replay", "a stop", "a start", "a termination",

		// Builders.
		"a tagged builder", "a builder known by name", "a misspelt builder tag", "a server that is imaged",
		"a builder in an Auto Scaling group", "a persistent Spot builder", "a one-time Spot builder",
		"an image", "an image that fails", "a backup image", "a From-Instance image",
		"a keep tag on an instance", "protection", "a builder's tag removed",

		// Chef.
		"a node named after its ID", "a node named after its host", "a node named after its name tag",
		"a node named after nothing",
		"a node that records no instance", "a bootstrap that dies", "a keep tag on a node", "a client's key changed",
		"a name reused by a machine that claims it", "a name reused by a machine that does not claim it",
		"a clone with a baked-in key",
		"a name tag that points to another machine's node", "a name tag that points to a reserved client",
		"a stopped machine in another account", "a machine too new for EC2 to show",

		// EFS.
		"two owners", "a fleet", "a cluster", "a fleet or cluster that grows again", "a typo in an owner",
		"an unreadable owner",
		"a keep tag on a file system", "a keep tag on an access point", "a replication", "an NFS client",
		"a file system handed to another owner", "a file system restored with its old tags", "a mount target put back",

		// What Sexton made of it.
		"Sexton stops a builder", "Sexton terminates a builder", "Sexton deletes a client", "Sexton deletes a node",
		"Sexton deletes an access point", "Sexton deletes a mount target", "Sexton deletes a file system",
		"a dead letter", "limit: race", "limit: race put back", "limit: baked-in key",
	}
	if seeds >= 10*usualSeeds {
		all = append(all, "a function timeout", "a huge node")
	}
	for _, f := range passingFaults {
		all = append(all, "a call "+string(f))
	}
	return all
}
