package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"sync"
	"time"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/sandbox"
	"github.com/sexton/sexton/shared/testkit/sandbox/fakechef"
)

const pollInterval = 200 * time.Millisecond

// shortGraces let a person see a wait and its end.
var shortGraces = rig.Env{
	"SEXTON_BUILDER_GRACE":     "5s",
	"SEXTON_CHEF_RUN_INTERVAL": "10s",
	"SEXTON_EFS_GRACE":         "5s",
	"SEXTON_EFS_FLEET_GRACE":   "30s",
}

// serve runs a sandbox on the real clock until ctx ends.
func serve(ctx context.Context, out io.Writer, dir string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := claimDir(dir); err != nil {
		return err
	}
	// A certificate that is trusted as it is holds under any host name, a container's included.
	cloud, err := sandbox.Start(sandbox.Options{ChefSecurity: fakechef.SelfSigned})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cloud.Close()) }()
	r, err := rig.Deploy(ctx, cloud, catalog.All, shortGraces)
	if err != nil {
		return err
	}
	p, err := fleet{r}.playground(ctx)
	if err != nil {
		return err
	}
	t := ticker{log.New(out, "", log.Ltime)}
	t.follow(r)
	r.AsStack(r.ServeStacks(), "sexton")
	if err := writeFiles(ctx, dir, r, p.events); err != nil {
		return err
	}
	p.suggest(out, r, dir)
	consume(ctx, r, t)
	fmt.Fprintln(out, "\nStopped. The sandbox and all that it held are gone.")
	return nil
}

// ticker prints a line for each thing that a function does.
type ticker struct{ *log.Logger }

func (t ticker) say(name cleanup.Function, text string) {
	t.Printf(" %-16s  %s", name, terminal.Escape(text))
}

func (t ticker) follow(r *rig.Rig) {
	for name, d := range r.Functions {
		d.Engine.Listeners = append(d.Engine.Listeners, func(report engine.Report) {
			outcome := string(report.Outcome)
			if report.DeadLettered {
				outcome = "dead letter"
			}
			t.say(name, fmt.Sprintf("%-21s  %-11s  %s", report.Target.ID, outcome, report.Reason))
		})
	}
}

// consume stands in for the event source mappings, until ctx ends.
func consume(ctx context.Context, r *rig.Rig, t ticker) {
	var consumers sync.WaitGroup
	for name := range r.Functions {
		consumers.Go(func() {
			for ctx.Err() == nil {
				delivery, err := r.Deliver(ctx, name)
				if err != nil && ctx.Err() == nil {
					t.say(name, err.Error())
				}
				if delivery.Received == 0 {
					time.Sleep(pollInterval)
				}
			}
		})
	}
	consumers.Wait()
}

func (p playground) suggest(out io.Writer, r *rig.Rig, dir string) {
	fmt.Fprintf(out, "Sexton is running in enforce mode, against AWS at %s and Chef at %s.\n", r.URL, r.Chef.URL)
	fmt.Fprintf(out, "Its settings and events are in %s. In another terminal:\n\n", dir)
	fmt.Fprintf(out, "  . %s\n\n", terminal.ShellWord(filepath.Join(dir, scriptFile)))
	for _, try := range [][2]string{
		{"plan", "the backlog, and what Sexton cannot prove"},
		{"plan db-1 " + p.shared, "why these are kept"},
		{"run api-1 " + p.builder, "clean a node and a builder"},
		{"dlq list", "a delete that Chef refused"},
		{"dlq replay --all", "its ACL has been fixed since"},
		{"history", "what went, and on what proof"},
		{"chef restore cache-1", "undo a deletion"},
		{"doctor", "check the set-up"},
	} {
		fmt.Fprintf(out, "  sexton %-32s # %s\n", try[0], try[1])
	}
	fmt.Fprint(out, "\nOr, from the checkout, run a built function under the Lambda emulator:\n\n")
	for _, name := range catalog.All.Functions() {
		fmt.Fprintf(out, "  make invoke FUNCTION=%s DIR=%s\n", name, terminal.ShellWord(dir))
	}
	fmt.Fprint(out, "\nWhat the functions take from their queues appears below. Ctrl-C stops.\n\n")
}
