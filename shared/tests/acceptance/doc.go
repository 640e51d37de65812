// Package acceptance tests the three functions from outside, in the sandbox,
// through the real SDK and go-chef. Each test looks at the world that is left.
package acceptance
