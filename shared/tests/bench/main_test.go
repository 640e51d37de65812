package bench

import (
	"os"
	"testing"

	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
)

func TestMain(m *testing.M) {
	fakechef.KeyBits = fakechef.UsualKeyBits
	os.Exit(m.Run())
}
