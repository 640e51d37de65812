package filesystem

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleanup"
)

var ownerSamples = map[string]string{
	"i-0123abcd":                   "[i-0123abcd]",
	" i-4567abcd,  i-0123abcd ,\t": "[i-0123abcd i-4567abcd]",
	"arn:aws:ec2:us-east-1:123456789012:instance/i-0123abcd": "[i-0123abcd]",
	"tag:Role":                          "[tag:Role]",
	"Tag: Name = web server ":           "[tag:Name=web server]",
	"tag:aws:autoscaling:groupName=a=b": "[tag:aws:autoscaling:groupName=a=b]",
	"":                                  "unreadable",
	"i-0123abcd i-12":                   "unreadable",
	"I-0123ABCD":                        "unreadable",
	"fs-0123abcd":                       "unreadable",
	"tag:":                              "unreadable",
	"tag:Role=":                         "unreadable",
	"tag:Role=web*":                     "unreadable",
	"tag:Role=web tag:Role=db":          "unreadable",
	"tag:Role=web, i-0123abcd":          "unreadable",
	"tag:Role=web;i-0123abcd":           "unreadable",
	"tag:Role=web arn:aws:ec2:us-east-1:123456789012:instance/i-0123abcd": "unreadable",
	"arn:aws:ssm:us-east-1:123456789012:managed-instance/i-0123abcd":      "unreadable",
	"arn:/i-0123abcd":         "unreadable",
	"i-0123abcd tag:Role=web": "unreadable",
}

func TestOwnersAreReadWholeOrNotAtAll(t *testing.T) {
	for value, want := range ownerSamples {
		got := "unreadable"
		if owners, err := parseOwners(value); err == nil {
			got = fmt.Sprint(owners)
		}
		if got != want {
			t.Errorf("%q: %s, want %s", value, got, want)
		}
	}
}

func FuzzOwners(f *testing.F) {
	for value := range ownerSamples {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		owners, err := parseOwners(value)
		if (err == nil) == (len(owners) == 0) {
			t.Fatalf("%v with the error %v", owners, err)
		}
		var words []string
		for _, o := range owners {
			if o.id != "" && !cleanup.ValidInstanceID(o.id) || strings.ContainsAny(o.key+o.value, `*?\`) {
				t.Errorf("%+v is not safe in a filter", o)
			}
			words = append(words, o.String())
		}
		if again, _ := parseOwners(strings.Join(words, " ")); !slices.Equal(again, owners) {
			t.Errorf("%v reads back as %v", owners, again)
		}
	})
}
