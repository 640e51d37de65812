package engine_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestMain(m *testing.M) {
	if err := xray.listen(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(scene.RunNeedingGrants(m, chefnode.Function, "run"))
}

func TestRigRunsTheFunctionsAsTheTemplateDoes(t *testing.T) {
	w := scene.New(t, nil)
	stack, err := w.Template()
	w.Must(err)
	for name, deployed := range w.Functions {
		f := stack.Functions[string(name)]
		if size := deployed.Spec.Lambda; size.Batch != f.Mapping().BatchSize ||
			size.Timeout != time.Duration(f.Timeout)*time.Second {
			t.Errorf("%s: the rig has %+v, and the template %+v", name, size, f)
		}
		if receives := stack.Queues[string(name)+"Queue"].RedrivePolicy.MaxReceiveCount; receives <= engine.LastTry {
			t.Errorf("%s: maxReceiveCount %d would dead-letter before the function can say why", name, receives)
		}
	}
}
