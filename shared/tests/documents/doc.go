// Package documents runs the scripts of infra/drain against stand-ins for the programs that they call.
package documents
