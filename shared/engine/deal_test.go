package engine_test

import (
	"cmp"
	"maps"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakeec2"
	"github.com/sexton/sexton/shared/testkit/scene"
)

type counts = map[cleanup.Scope]int

// startOfHour keeps a scene within one hour's cap.
func startOfHour(w scene.World) { w.Clock.AdvanceTo(w.Clock.Now().Truncate(time.Hour).Add(time.Hour)) }

// leaveBuilders makes finished builders whose events were lost.
func leaveBuilders(w scene.World, wanted counts) map[cleanup.Scope][]string {
	builders := map[cleanup.Scope][]string{}
	for scope, n := range wanted {
		for range n {
			id, _ := finishBuild(w.In(scope))
			builders[scope] = append(builders[scope], id)
		}
	}
	w.Clock.Advance(time.Hour)
	startOfHour(w)
	return builders
}

func ended(w scene.World, builders map[cleanup.Scope][]string) (total int, each counts) {
	each = counts{}
	for scope, ids := range builders {
		for _, id := range ids {
			if w.In(scope).EC2.State(id) != fakeec2.Running {
				total++
				each[scope]++
			}
		}
	}
	return total, each
}

func TestASweepSharesTheCapFairlyAndDealsAgainWhatAScopeLeaves(t *testing.T) {
	a, b, home := scene.MemberA, scene.MemberB, rig.Home
	for name, c := range map[string]struct {
		enforceIn, refuses string
		left, want         counts
	}{
		"equal needs":        {left: counts{home: 7, a: 7, b: 7}, want: counts{home: 4, a: 4, b: 4}},
		"one needs it all":   {left: counts{a: 14}, want: counts{a: 12}},
		"a small need first": {left: counts{home: 2, a: 9, b: 9}, want: counts{home: 2, a: 5, b: 5}},
		"a third deal":       {left: counts{home: 3, a: 14}, want: counts{home: 3, a: 9}},
		"a scope that fails": {refuses: b.Account, left: counts{a: 14, b: 1}, want: counts{a: 12}},
		"a dry run":          {enforceIn: a.Account, left: counts{a: 14, b: 7}, want: counts{a: 12}},
	} {
		t.Run(name, func(t *testing.T) {
			w := scene.NewHub(t, rig.Env{"SEXTON_BUILDER_PER_HOUR": "12", "SEXTON_ENFORCE_IN": cmp.Or(c.enforceIn, "all")})
			builders := leaveBuilders(w, c.left)
			if c.refuses != "" {
				w.Refuse(c.refuses)
			}
			w.SweepFully(builder.Function)
			if _, each := ended(w, builders); !maps.Equal(each, c.want) {
				t.Errorf("the sweep ended %v, want %v", each, c.want)
			}
			for _, r := range w.Journal.Reports() {
				if r.Reason == cleanup.CapReached {
					t.Fatalf("%s was queued beyond the cap", r.Target.ID)
				}
			}
			w.NoDeadLetters()
		})
	}
}

func TestSweepsReachEveryScopeWhenTheCapIsSmallerThanTheirNumber(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_BUILDER_PER_HOUR": "2"})
	builders := leaveBuilders(w, counts{rig.Home: 1, scene.HomeAbroad: 1, scene.MemberA: 1, scene.MemberB: 1})
	for _, want := range []int{2, 4} {
		w.SweepFully(builder.Function)
		if total, each := ended(w, builders); total != want {
			t.Errorf("%v were ended, want %d in all", each, want)
		}
		startOfHour(w)
	}
}

func TestASweepWhoseMessagesAllComeTwiceEndsTheSameAndStops(t *testing.T) {
	w := scene.NewHub(t, rig.Env{"SEXTON_BUILDER_PER_HOUR": "6"})
	builders := leaveBuilders(w, counts{scene.MemberA: 5, scene.MemberB: 5})
	w.Sweep(builder.Function)
	_, err := w.Deliver(t.Context(), builder.Function)
	w.Must(err)
	for _, m := range w.SQS.Messages(w.Functions[builder.Function].Work) {
		w.Send(builder.Function, m.Body)
	}
	w.Settle()
	if _, each := ended(w, builders); !maps.Equal(each, counts{scene.MemberA: 3, scene.MemberB: 3}) {
		t.Errorf("the sweep ended %v, want three in each", each)
	}
}

func TestAPausedHubsSweepQueuesNothingAndEnds(t *testing.T) {
	w := scene.NewHub(t, nil)
	builders := leaveBuilders(w, counts{scene.MemberA: 2})
	w.SetPaused(builder.Function, true)
	w.Sweep(builder.Function)
	w.RunFor(2 * time.Minute)
	if total, _ := ended(w, builders); total > 0 || w.SQS.Len(w.Functions[builder.Function].Work) > 0 {
		t.Errorf("%d were ended, and these are queued: %v", total, w.SQS.Messages(w.Functions[builder.Function].Work))
	}
}
