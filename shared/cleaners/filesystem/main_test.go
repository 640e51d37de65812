package filesystem_test

import (
	"os"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestMain(m *testing.M) {
	os.Exit(scene.RunNeedingGrants(m, filesystem.Function, "observe", "enforce"))
}
