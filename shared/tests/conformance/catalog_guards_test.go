package conformance

import (
	"testing"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleanup"
)

func TestACleanerDescribesEachGuardAndEachReasonOnce(t *testing.T) {
	for _, spec := range catalog.All {
		described := map[cleanup.GuardName]bool{}
		for _, guard := range spec.Guards {
			if described[guard.Name] {
				t.Errorf("%s has two guards named %s", spec.Function, guard.Name)
			}
			described[guard.Name] = guard.Rule != ""
		}
		explained := map[cleanup.Reason]bool{}
		for _, reason := range (cleanup.Catalog{spec}).Reasons() {
			if explained[reason.Code] {
				t.Errorf("%s explains the reason %s twice", spec.Function, reason.Code)
			}
			explained[reason.Code] = true
		}
	}
}
