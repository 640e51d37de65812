package recorder

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

const (
	// rowsAtOnce bounds what a sweep holds in memory.
	rowsAtOnce = 20_000
	// rowListAge is how long one reading of the first rows serves a listing's pages.
	rowListAge = time.Minute
)

// rowList is consecutive rows of a scope. DynamoDB charges as much for one row by its key as for twenty in a list.
type rowList struct {
	// facts are in order of ID.
	facts []cleanup.Fact
	// next is where the following rows begin, or empty if there are none.
	next string
	read time.Time
}

func (c *Cleaner) listRows(ctx context.Context, facts cleanup.Facts, after string) (*rowList, error) {
	read := c.Now()
	stored, next, err := facts.Some(ctx, rowsSubject, after, rowsAtOnce)
	if err != nil {
		return nil, err
	}
	return &rowList{facts: stored, next: next, read: read}, nil
}

func (l *rowList) find(id string) (cleanup.Fact, bool) {
	i, found := slices.BinarySearchFunc(l.facts, id, func(f cleanup.Fact, id string) int {
		return strings.Compare(f.Name, id)
	})
	if !found {
		return cleanup.Fact{}, false
	}
	return l.facts[i], true
}

// firstRows returns the start of the list, for one of EC2's pages. The last page
// always gets a new reading, since it also marks the rows that no page has listed.
func (c *Cleaner) firstRows(ctx context.Context, facts cleanup.Facts, lastPage bool) (*rowList, error) {
	if lastPage {
		c.recentRows.Store(nil)
		return c.listRows(ctx, facts, "")
	}
	if list := c.recentRows.Load(); list != nil && c.Now().Sub(list.read) < rowListAge {
		return list, nil
	}
	list, err := c.listRows(ctx, facts, "")
	c.recentRows.Store(list)
	return list, err
}
