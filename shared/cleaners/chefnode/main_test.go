package chefnode_test

import (
	"os"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func TestMain(m *testing.M) { os.Exit(scene.RunNeedingGrants(m, chefnode.Function, "observe")) }
