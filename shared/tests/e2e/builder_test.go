//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

var marked = tags{"sexton:builder": "true"}

func TestAFinishedBuilderIsTerminatedAndItsNeighboursRunOn(t *testing.T) {
	t.Parallel()
	w := deploy(t, parameters{"BuilderNames": "Packer Builder"})
	builder, named := w.launch(marked), w.launch(tags{"Name": "Packer Builder"})
	live, unfinished := w.launch(tags{"Name": "web"}), w.launch(marked)
	kept, protected := w.launch(tags{"sexton:builder": "true", "sexton:keep": ""}), w.launch(marked)
	protected.protect()

	for _, source := range []instance{builder, named, live, kept, protected} {
		event := source.image()
		w.announce(event)
		w.announce(event)
	}
	w.function(terminateBuilder).drain()

	w.wantGone(builder, named)
	for _, neighbour := range []instance{live, unfinished, kept, protected} {
		neighbour.wantState(types.InstanceStateNameRunning)
	}
	w.wantOutcome(builder.id, "cleaned", "image-available")
	w.wantOutcome(kept.id, "kept", "keep-tag")
	w.wantOutcome(protected.id, "kept", "protected")
	w.wantNoDeadLetters(terminateBuilder)
}

func TestABuilderOutlivesItsImageByTheGrace(t *testing.T) {
	t.Parallel()
	w := deploy(t, parameters{"BuilderGrace": "10s"})
	builder, f := w.launch(marked), w.function(terminateBuilder)
	// Event times are cut to whole seconds.
	earliest := time.Now().Truncate(time.Second).Add(10 * time.Second)

	w.announce(builder.image())
	f.drain()

	w.wantGone(builder)
	if early := time.Until(earliest); early > 0 {
		t.Errorf("the builder went %s early", early)
	}
}

func TestTheBuilderSweepFindsAnImageThatNoEventAnnounced(t *testing.T) {
	t.Parallel()
	w := deploy(t, nil)
	builder, building, live := w.launch(marked), w.launch(marked), w.launch(nil)
	builder.image()
	live.image()

	w.function(terminateBuilder).sweep()

	w.wantGone(builder)
	building.wantState(types.InstanceStateNameRunning)
	live.wantState(types.InstanceStateNameRunning)
}

func TestTheBuilderSweepStopsAnAbandonedBuilderAndLaterTerminatesIt(t *testing.T) {
	t.Parallel()
	const maxAge = 20 * time.Second
	w := deploy(t, parameters{"BuilderMaxAge": maxAge.String()})
	abandoned, live := w.launch(marked), w.launch(nil)
	kept := w.launch(tags{"sexton:builder": "true", "sexton:keep": "debugging"})
	f := w.function(terminateBuilder)

	time.Sleep(maxAge)
	f.sweep()
	abandoned.wantState(types.InstanceStateNameStopped)

	time.Sleep(maxAge)
	f.sweep()
	w.wantGone(abandoned)
	live.wantState(types.InstanceStateNameRunning)
	kept.wantState(types.InstanceStateNameRunning)
}
