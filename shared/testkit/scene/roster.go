package scene

import "github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"

// Start launches an instance, and delivers the event by which the roster learns of it.
func (w World) Start(spec fakeec2.Instance) string {
	w.T.Helper()
	id := w.EC2.Launch(spec)
	w.AnnounceState(id, "running")
	w.Drain()
	return id
}
