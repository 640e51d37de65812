// Package e2e tests the built functions from outside, against servers that share no code with Sexton:
// AWS's Lambda emulator, moto for AWS and goiardi for Chef. Run it on Linux with `make e2e`.
//
// A test starts with deploy, which gives it an AWS account of its own that holds the stack from
// template.yaml. The test builds a scene, announces what happened, drains a function's queue, and
// then looks at what is left.
package e2e
