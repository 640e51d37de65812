// Package release tests that what a release stored opens whole in this one.
package release
