// Package realconsul runs the Consul that `make tools` installs, on loopback. It is built with the e2e tag.
package realconsul
