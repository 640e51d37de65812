// Package simulation holds the tests that run the real engine and cleaners
// through seeded histories and faults, on a virtual clock. Package truth judges
// them, and docs/simulation.md explains the method.
package simulation
