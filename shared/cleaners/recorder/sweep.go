package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sexton/sexton/shared/cleaners/proof/roster"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/clients/hostname"
	"github.com/sexton/sexton/shared/clients/instance"
)

const (
	// maxProvisional bounds the instances whose names a sweep claims itself, before it has queued their records.
	maxProvisional = 200
	// pagesSubject has the IDs on each page of the listing that is under way.
	pagesSubject = "roster pages"
	pageLifetime = 24 * time.Hour
)

var listedKey = cleanup.FactKey{Subject: string(Function), Name: "listed"}

// stage is how far a sweep has come. Each may take many pages, and any page may fall to another invocation.
type stage int

const (
	// listingInstances finds those that are new or have changed.
	listingInstances stage = iota + 1
	// readingRows finds those that EC2 no longer lists.
	readingRows
	// finishing notes the time of the listing, which must not move until all that it left out is marked.
	finishing
)

// progress is a sweep's cursor. It is stored as JSON.
type progress struct {
	Began time.Time `json:"began"`
	Stage stage     `json:"stage"`
	// Token is EC2's, for its next page. Pages counts those whose IDs are saved.
	Token string `json:"token,omitempty"`
	Pages int    `json:"pages,omitempty"`
	// After is the last row that has been read.
	After string `json:"after,omitempty"`
	// Unrecorded counts the live instances whose record is missing or out of date.
	Unrecorded int `json:"unrecorded,omitempty"`
	// HostNames counts those that have been read, and LacksHostNames is set if any could not be.
	HostNames      int  `json:"hostNames,omitempty"`
	LacksHostNames bool `json:"lacksHostNames,omitempty"`
}

func (c *Cleaner) newSweep() progress { return progress{Began: c.Now().UTC(), Stage: listingInstances} }

func (p progress) cursor() string { return string(cleanup.NewFact(cleanup.FactKey{}, 0, p).Value) }

// look asks for a look at an instance. Keys rise through the whole sweep, since the engine passes over any that do not.
func (p progress) look(id string) cleanup.Found {
	return cleanup.Found{
		Key:    fmt.Sprintf("listing %020d %d %06d %s", p.Began.UnixNano(), p.Stage, p.Pages, id),
		Target: cleanup.Ref{Kind: cleanup.Instance, ID: id}, Uncapped: true,
	}
}

// savedPage is the IDs of the instances that are not terminated, on one of EC2's pages.
type savedPage struct {
	Began time.Time `json:"began"`
	IDs   []string  `json:"ids"`
}

func pageKey(index int) cleanup.FactKey {
	return cleanup.FactKey{Subject: pagesSubject, Name: fmt.Sprintf("%06d", index)}
}

// List finds the instances that are new, changed or no longer listed.
func (c *Cleaner) List(ctx context.Context, facts cleanup.Facts, cursor string) (page cleanup.Page, err error) {
	var at progress
	if json.Unmarshal([]byte(cursor), &at) != nil || at.Stage == 0 {
		at = c.newSweep()
	}
	switch at.Stage {
	case listingInstances:
		page, err = c.listInstances(ctx, facts, at)
	case readingRows:
		var rows *rowList
		if rows, err = c.listRows(ctx, facts, at.After); err == nil {
			page, _, err = markUnlisted(ctx, facts, at, rows, nil)
		}
	case finishing:
		page.Learned = []cleanup.Fact{cleanup.NewFact(listedKey, at.Began.UnixMilli(), at.Began)}
		if c.claimsAllNames(at) {
			page.Learned = append(page.Learned, roster.Swept(c.Scope, at.Began))
		}
		if c.claimsAllComputers(at) {
			page.Learned = append(page.Learned, roster.HostNamesSweep{Began: at.Began, Names: at.HostNames}.Fact(c.Scope))
		}
	}
	if errors.Is(err, instance.ErrTokenRefused) || errors.Is(err, errPagesLost) {
		return cleanup.Page{Next: c.newSweep().cursor()}, nil
	}
	slices.SortFunc(page.Found, func(a, b cleanup.Found) int { return strings.Compare(a.Key, b.Key) })
	return page, err
}

// claimsAllNames reports whether the sweep has so far left a claim for every name that it saw.
func (c *Cleaner) claimsAllNames(at progress) bool { return c.Hub && at.Unrecorded <= maxProvisional }

// listInstances compares one of EC2's pages with its instances' rows.
func (c *Cleaner) listInstances(ctx context.Context, facts cleanup.Facts, at progress) (page cleanup.Page, _ error) {
	instances, token, err := instance.ListedPage(ctx, c.EC2, at.Token)
	if err != nil {
		return page, err
	}
	hostNames, err := c.reportedNames(ctx, instances)
	page.Warning, at.HostNames, at.LacksHostNames = err, at.HostNames+len(hostNames), at.LacksHostNames || err != nil
	rows, err := c.firstRows(ctx, facts, token == "")
	if err != nil {
		return cleanup.Page{}, err
	}
	changed, err := c.changed(ctx, facts, rows, instances, hostNames)
	if err != nil {
		return cleanup.Page{}, err
	}
	page.Found = lists.Map(changed, func(inst instance.Instance) cleanup.Found { return at.look(inst.ID) })
	unrecorded := slices.DeleteFunc(changed, isTerminated)
	if at.Unrecorded += len(unrecorded); c.claimsAllNames(at) {
		for _, inst := range unrecorded {
			page.Learned = append(page.Learned, roster.ProvisionalClaims(inst, c.Scope, at.Began)...)
		}
	}
	if c.claimsAllComputers(at) {
		for _, inst := range unrecorded {
			page.Learned = append(page.Learned, roster.ProvisionalComputerClaims(inst, hostNames[inst.ID], c.Scope, at.Began)...)
		}
	}

	// A terminated instance is left out of the IDs, so that its row is marked. Otherwise, if its
	// look were lost, a later sweep would take this one for a time at which it still lived.
	ids := lists.Map(slices.DeleteFunc(instances, isTerminated), func(inst instance.Instance) string { return inst.ID })
	if at.Token = token; token == "" {
		// Most scopes have one page of each, and so need to save no IDs.
		at.Stage = readingRows
		var marks cleanup.Page
		if marks, at, err = markUnlisted(ctx, facts, at, rows, ids); err != nil {
			return cleanup.Page{}, err
		}
		page.Found, page.Learned = append(page.Found, marks.Found...), append(page.Learned, marks.Learned...)
	}
	if at.Stage != finishing {
		saved, err := pageFact(ctx, facts, at, ids)
		if err != nil {
			return cleanup.Page{}, err
		}
		page.Learned, at.Pages = append(page.Learned, saved), at.Pages+1
	}
	page.Next = at.cursor()
	return page, nil
}

func isTerminated(inst instance.Instance) bool { return inst.State == instance.Terminated }

// changed returns the instances that need a look. The list may be old or
// partial, so a row that it does not show as up to date is read by its key.
func (c *Cleaner) changed(
	ctx context.Context, facts cleanup.Facts, rows *rowList, instances []instance.Instance, hostNames hostname.Names,
) ([]instance.Instance, error) {
	upToDate := func(inst instance.Instance, fact cleanup.Fact) bool {
		if isTerminated(inst) {
			return true // markUnlisted sees to its row
		}
		r, _ := readRow(fact) // an unreadable row is looked at, and fails alone
		return r.current(c.fingerprint(inst), c.Now()) && r.hasHostName(hostNames[inst.ID])
	}
	doubtful := slices.DeleteFunc(slices.Clone(instances), func(inst instance.Instance) bool {
		fact, hasRow := rows.find(inst.ID)
		return hasRow && upToDate(inst, fact)
	})
	known, err := facts.Get(ctx, lists.Map(doubtful, func(inst instance.Instance) cleanup.FactKey {
		return rowKey(inst.ID)
	}))
	return slices.DeleteFunc(doubtful, func(inst instance.Instance) bool {
		fact, hasRow := known[rowKey(inst.ID)]
		return hasRow && upToDate(inst, fact)
	}), err
}

// pageFact saves the IDs of the page that the listing has come to, in place of an earlier listing's.
func pageFact(ctx context.Context, facts cleanup.Facts, at progress, ids []string) (cleanup.Fact, error) {
	key := pageKey(at.Pages)
	known, err := facts.Get(ctx, []cleanup.FactKey{key})
	saved := cleanup.NewFact(key, known[key].Rank+1, savedPage{Began: at.Began, IDs: ids})
	saved.Lifetime = pageLifetime
	return saved, err
}

// markUnlisted marks, among the rows, those of instances that are neither on the saved pages nor in unsaved.
// An instance that started during the listing may be marked too. Its look finds it alive, and takes the mark off.
func markUnlisted(
	ctx context.Context, facts cleanup.Facts, at progress, rows *rowList, unsaved []string,
) (page cleanup.Page, _ progress, _ error) {
	listed, err := savedIDs(ctx, facts, at)
	if err != nil {
		return page, at, err
	}
	for _, id := range unsaved {
		listed[id] = true
	}
	known, err := facts.Get(ctx, []cleanup.FactKey{listedKey})
	if err != nil {
		return page, at, err
	}
	for _, fact := range rows.facts {
		if listed[fact.Name] {
			continue
		}
		r, _ := readRow(fact)
		if !r.Over {
			page.Found = append(page.Found, at.look(fact.Name))
		}
		if !r.Over && !r.Unlisted {
			marked := row{Fingerprint: r.Fingerprint, Unlisted: true}
			if last, found := known[listedKey]; found && last.Err == nil {
				marked.Listed = time.UnixMilli(last.Rank).UTC()
			}
			page.Learned = append(page.Learned, r.next(fact.Name, marked))
		}
	}
	if at.After = rows.next; rows.next == "" {
		at.Stage = finishing
	}
	page.Next = at.cursor()
	return page, at, nil
}

// errPagesLost means that a listing must begin again. Without a page, all of its instances would look gone.
var errPagesLost = errors.New("a page of the listing is no longer in the ledger")

func savedIDs(ctx context.Context, facts cleanup.Facts, at progress) (map[string]bool, error) {
	keys := make([]cleanup.FactKey, at.Pages)
	for i := range keys {
		keys[i] = pageKey(i)
	}
	known, err := facts.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, key := range keys {
		saved, err := cleanup.FactIn[savedPage](known, key)
		if err != nil || saved.Began.Before(at.Began) {
			return nil, errPagesLost
		}
		for _, id := range saved.IDs {
			listed[id] = true
		}
	}
	return listed, nil
}
