// Package bench measures the functions against the sandbox. `make bench` runs
// it, and docs/performance.md explains each figure. It reads /proc, so it needs Linux.
package bench
