package chefapi

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// indexOf serves that many nodes. Chef's own server counts all matches, and goiardi only those on the page.
func indexOf(t *testing.T, nodes int, countsByPage bool) *Organization {
	t.Helper()
	return serving(t, func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.Atoi(r.URL.Query().Get("start"))
		size, _ := strconv.Atoi(r.URL.Query().Get("rows"))
		var rows []string
		for i := start; i < min(start+size, nodes); i++ {
			rows = append(rows, fmt.Sprintf(`{"data":{"name":"node-%d"}}`, i))
		}
		total := nodes
		if countsByPage {
			total = len(rows)
		}
		if countsByPage && start > 0 || !countsByPage && len(rows) > searchPage {
			t.Errorf("asked for %d rows from row %d", size, start)
		}
		fmt.Fprintf(w, `{"total":%d,"rows":[%s]}`, total, strings.Join(rows, ","))
	})
}

func TestSearchGivesEveryRowOrSaysThatItIsFull(t *testing.T) {
	const limit = 1000
	for _, countsByPage := range []bool{false, true} {
		for _, nodes := range []int{0, 199, 200, 201, 999, 1000, 5000} {
			hits, err := indexOf(t, nodes, countsByPage).Search(t.Context(), NodeKind, "*:*", limit)
			names := map[string]bool{}
			for _, hit := range hits.Rows {
				names[hit.Name] = true
			}
			if err != nil || hits.Full != (nodes >= limit) || !hits.Full && len(names) != nodes {
				t.Errorf("%d nodes, counted by page %t: %d names, full %t, %v", nodes, countsByPage, len(names), hits.Full, err)
			}
		}
	}
}
