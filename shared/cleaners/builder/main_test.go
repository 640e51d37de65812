package builder_test

import (
	"os"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestMain(m *testing.M) {
	os.Exit(scene.RunNeedingGrants(m, builder.Function, "observe", "enforce"))
}
