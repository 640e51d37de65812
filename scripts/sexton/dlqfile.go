package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/deadletter"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/engine/event"
)

// replayFile reads the whole file before it sends anything, so that a bad entry cannot leave it half sent.
func (a *app) replayFile(ctx context.Context, s selection, options replayOptions) (err error) {
	if err := a.openQueues(ctx, s); err != nil {
		return err
	}
	spool, err := deadletter.NewSpool()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, spool.Close()) }()
	load := shipment{each: spool.Each, move: (*deadletter.Queue).Send, source: options.file}
	empty, unmatched := true, slices.Clone(s.ids)
	loader := deadletter.Loader{Catalog: a.catalog, Found: func(l deadletter.Letter) error {
		if empty = false; !s.picks(l) {
			return ctx.Err()
		}
		unmatched = slices.DeleteFunc(unmatched, l.Names)
		load.add(l)
		return errors.Join(spool.Add(l), ctx.Err())
	}}
	loader.Addresses = lists.Map(a.working(), func(q *deadletter.Queue) event.Address { return q.Address })
	if a.isHub() {
		loader.Admit = func(scope cleanup.Scope) error { return a.directory().Admit(ctx, scope) }
	}
	text, err := textfile.Open(options.file, a.stdin)
	if err != nil {
		return err
	}
	defer text.Close()
	if err := loader.Load(text); err != nil {
		return fmt.Errorf("%s: %w", options.file, err)
	}
	load.skipped = a.reportSkipped(loader.Skipped)
	switch {
	case empty:
		return fmt.Errorf("%s: it holds no events that call for work", options.file)
	case len(unmatched) > 0:
		return fmt.Errorf("%s: no event matches %s", options.file, unmatched[0])
	}
	return a.replay(ctx, s, load, options)
}

func (a *app) reportSkipped(byState map[string]int) (total int) {
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		total += byState[state]
		counts = append(counts, terminal.Number(byState[state])+" "+state)
	}
	if total > 0 {
		a.log.Line("Skipped %s whose state calls for no work: %s.",
			terminal.Count(total, "event"), strings.Join(counts, ", "))
	}
	return total
}
