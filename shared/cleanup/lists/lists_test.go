package lists

import (
	"reflect"
	"strings"
	"testing"
)

func TestEachKeepsTheOrderAndLeavesItsInputAlone(t *testing.T) {
	words := strings.Fields("bb a bb cc d")
	first, _ := First(words, func(word string) bool { return len(word) == 1 })
	for _, c := range []struct{ got, want any }{
		{Map(words, strings.ToUpper), []string{"BB", "A", "BB", "CC", "D"}},
		{Map([]string{}, strings.ToUpper), []string(nil)},
		{Groups(words, func(word string) int { return len(word) }), [][]string{{"bb", "bb", "cc"}, {"a", "d"}}},
		{Distinct(words), []string{"bb", "a", "cc", "d"}},
		{first, "a"},
		{words, []string{"bb", "a", "bb", "cc", "d"}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %#v, want %#v", c.got, c.want)
		}
	}
}
