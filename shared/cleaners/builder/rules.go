package builder

import "github.com/sexton/sexton/shared/cleanup"

// rules describes each guard, for the docs and the CLI.
var rules = []cleanup.Guard{
	{Name: "keep-tag", Rule: "It has no `sexton:keep`, in any letter case and with any value."},
	{Name: "marked", Rule: "It is marked as one. People image live servers too, so an image alone proves nothing."},
	{Name: "image-available", Rule: "EC2 itself shows the image available, and no later image of it has failed."},
	{Name: "not-a-backup", Rule: "AWS Backup or Data Lifecycle Manager did not make that image."},
	{Name: "no-pending-image", Rule: "No image of it is pending."},
	{Name: "not-restarted", Rule: "It has not been started since the image was made."},
	{Name: "not-replaced", Rule: "No Auto Scaling group or persistent Spot request would replace it."},
	{Name: "unprotected", Rule: "It has no termination or stop protection. Sexton never lifts either."},
	{Name: "builder-grace", Rule: "The grace has passed since its last image was finished.", Force: "waives"},
	{
		Name: "builder-age",
		Rule: "In place of 11, 12 and 17, with no finished image: it has run for the maximum age, and is then " +
			"stopped; or it has been stopped for as long, and is then terminated. A one-time Spot builder " +
			"cannot stop, so it is terminated at twice the age.",
	},
}
