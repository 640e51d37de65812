//go:build puppet

package puppetapi_test

import (
	"testing"

	"github.com/sexton/sexton/shared/testkit/realpuppet"
)

func TestARealPuppetServerKeepsTheContract(t *testing.T) {
	contract(t, realpuppet.Find(t), realpuppet.Host)
}
