package deadletter

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sexton/sexton/shared/engine/settings"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakesqs"
	"github.com/sexton/sexton/shared/testkit/sandbox/gate"
)

type scene struct {
	*sandbox.Cloud
	sandbox.Queues
	t *testing.T
	q *Queue
}

func newScene(t *testing.T, letters int) *scene {
	t.Helper()
	cloud := sandbox.New(t, sandbox.Options{Frozen: true})
	s := &scene{Cloud: cloud, Queues: cloud.CreateQueues(fakesqs.Queue{Name: "work"}), t: t}
	cfg := cloud.AWSConfig()
	cfg.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	s.q = New(cfg, chef.Spec, settings.Settings{Scope: chef.Scope, QueueURL: s.Work, DeadLetterURL: s.DeadLetter})
	for i := range letters {
		s.SQS.Send(s.DeadLetter, termination(fmt.Sprintf("i-%017x", i)))
	}
	return s
}

func (s *scene) read() []Letter {
	s.t.Helper()
	contents, err := s.q.Read(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	return contents.Letters
}

// want checks both queues' lengths, and that no dead letter is left hidden.
func (s *scene) want(work, dead int) {
	s.t.Helper()
	if gotWork, gotDead := s.SQS.Len(s.Work), s.SQS.Len(s.DeadLetter); gotWork != work || gotDead != dead {
		s.t.Errorf("%d are queued and %d dead, want %d and %d", gotWork, gotDead, work, dead)
	}
	for _, m := range s.SQS.Messages(s.DeadLetter) {
		if m.VisibleAt.After(s.Clock.Now()) {
			s.t.Fatalf("letter %s is still hidden", m.ID)
		}
	}
}

func TestReadGivesEveryLetterWithItsExpiryAndLeavesThemAvailable(t *testing.T) {
	s := newScene(t, 35)
	sent := s.Clock.Now()
	s.Clock.Advance(time.Hour)

	letters := s.read()

	if len(letters) != 35 || !letters[0].Expires.Equal(sent.Add(14*24*time.Hour)) {
		t.Errorf("got %d letters, the first %+v", len(letters), letters[0])
	}
	s.want(0, 35)
}

func TestReadSaysHowManyAnotherReaderHolds(t *testing.T) {
	s := newScene(t, 5)
	if _, err := s.SQS.ReceiveMessage(t.Context(),
		&sqs.ReceiveMessageInput{QueueUrl: &s.DeadLetter, MaxNumberOfMessages: 2}); err != nil {
		t.Fatal(err)
	}
	if got, err := s.q.Read(t.Context()); err != nil || len(got.Letters) != 3 || got.Hidden != 2 {
		t.Errorf("got %d letters, %d hidden, %v", len(got.Letters), got.Hidden, err)
	}
}

func TestReadEndsWhenItOutlastsItsOwnHold(t *testing.T) {
	s := newScene(t, 200)
	s.Gate.SetBefore(func(gate.Call) { s.Clock.Advance(hold / 4) })
	if got := len(s.read()); got != 200 {
		t.Errorf("read %d letters, want 200", got)
	}
}

func TestReadEndsWhileTheQueueKeepsFilling(t *testing.T) {
	s := newScene(t, 1)
	s.Clock.Advance(time.Second)
	s.Gate.SetBefore(func(call gate.Call) {
		for i := 0; i < 20 && call.Action == "ReceiveMessage"; i++ {
			s.SQS.Send(s.DeadLetter, "more")
		}
	})
	if letters := s.read(); letters[0].Resource == "" {
		t.Errorf("the oldest letter is %+v", letters[0])
	}
}

func TestReplayMovesOnlyTheLettersGivenAndEndsWhenTheyComeBack(t *testing.T) {
	s := newScene(t, 300)
	picked := s.read()[100:]
	var returned atomic.Int64
	s.Gate.SetBefore(func(call gate.Call) {
		if call.Action == "ReceiveMessage" {
			for n := int64(s.SQS.Len(s.Work)); returned.Load() < n; returned.Add(1) {
				s.SQS.Send(s.DeadLetter, picked[0].Body)
			}
		}
	})

	n, err := s.q.Replay(t.Context(), picked)

	if n != 200 || err != nil || returned.Load() == 0 {
		t.Errorf("replayed %d with %v, and %d came back", n, err, returned.Load())
	}
	s.want(200, 100+int(returned.Load()))
}

func TestALetterThatTheWorkQueueRefusesStaysADeadLetter(t *testing.T) {
	s := newScene(t, 5)
	letters := s.read()
	s.SQS.FailEntries(func(e fakesqs.Entry) bool { return e.Action == "SendMessageBatch" && e.Body == letters[2].Body })

	n, err := s.q.Replay(t.Context(), letters)

	s.want(4, 1)
	if left := s.SQS.Messages(s.DeadLetter); n != 4 || err == nil || left[0].ID != letters[2].ID {
		t.Errorf("replayed %d with %v, and left %+v", n, err, left)
	}
}

func TestADeleteThatFailsInsideASuccessfulReplyIsReported(t *testing.T) {
	s := newScene(t, 5)
	letters := s.read()
	s.SQS.FailEntries(func(e fakesqs.Entry) bool { return e.Action == "DeleteMessageBatch" && e.Body == letters[2].Body })
	if n, err := s.q.Drop(t.Context(), letters); n != 4 || err == nil {
		t.Errorf("dropped %d with %v", n, err)
	}
	s.want(0, 1)
}

func TestALetterThatHasGoneIsNotSentAndIsReported(t *testing.T) {
	s := newScene(t, 3)
	letters := s.read()
	if _, err := s.q.Drop(t.Context(), letters[:1]); err != nil {
		t.Fatal(err)
	}
	if n, err := s.q.Replay(t.Context(), letters); n != 2 || err == nil ||
		!strings.Contains(err.Error(), "1 of DeregisterChef's") {
		t.Errorf("replayed %d with %v", n, err)
	}
	s.want(2, 0)
}

func TestAnInterruptAtAnyCallLeavesEachLetterInExactlyOneQueue(t *testing.T) {
	const total = 25
	for at := int64(1); ; at++ {
		s := newScene(t, total)
		letters := s.read()
		ctx, interrupt := context.WithCancel(t.Context())
		var calls atomic.Int64
		s.Gate.SetBefore(func(gate.Call) {
			if calls.Add(1) == at {
				interrupt()
			}
		})

		n, _ := s.q.Replay(ctx, letters)

		interrupt()
		s.want(n, total-n)
		if calls.Load() < at {
			if n != total || at < 8 {
				t.Errorf("a replay of %d calls moved %d letters", calls.Load(), n)
			}
			return
		}
	}
}
