package conformance

import (
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

func TestParseRefReadsWhatPeopleWrite(t *testing.T) {
	for text, want := range map[string]cleanup.Ref{
		"i-0123abcd":              {Kind: cleanup.Instance, ID: "i-0123abcd"},
		"i-0123456789abcdef0\r\n": {Kind: cleanup.Instance, ID: "i-0123456789abcdef0"},
		"arn:aws:ec2:us-east-1:123456789012:instance/i-0123abcd": {Kind: cleanup.Instance,
			ID: "i-0123abcd"},
		"arn:aws:ec2:us-east-1::image/ami-0123abcd": {Kind: builder.ImageKind,
			ID: "ami-0123abcd"},
		"arn:aws:elasticfilesystem:us-east-1:123456789012:file-system/fs-0123abcd": {Kind: filesystem.FileSystem,
			ID: "fs-0123abcd"},
		"arn:aws:elasticfilesystem:us-east-1:123456789012:access-point/fsap-0123abcd": {Kind: filesystem.AccessPoint,
			ID: "fsap-0123abcd"},
		"web-1.example.com": {Kind: chefapi.NodeKind, ID: "web-1.example.com"},
		"fs-server":         {Kind: chefapi.NodeKind, ID: "fs-server"},
		"node:i-0123abcd":   {Kind: chefapi.NodeKind, ID: "i-0123abcd"},
		"client:web-1":      {Kind: chefapi.ClientKind, ID: "web-1"},
	} {
		if got, err := cleanup.ParseRef(text, catalog.All.Kinds()...); got != want || err != nil {
			t.Errorf("ParseRef(%q) = %v, %v, want %v", text, got, err, want)
		}
	}
}

func TestParseRefRefusesWhatCouldNameSomethingElse(t *testing.T) {
	for _, text := range []string{
		"", ".", "..", "node:..", "client:", "client:a:b", "a#b", "a?b", "../clients/x", "web*", "web\n1", "a b",
		"web-1 ", "\tweb-1", "node:web-1\u00a0", "alarm:db cpu\n", "alarm:db cpu\t", "alarm:\tdb cpu",
		"i-0123abc", "i-0123ABCD", "arn:aws:s3:::bucket/key", strings.Repeat("a", 256),
	} {
		if ref, err := cleanup.ParseRef(text, catalog.All.Kinds()...); err == nil {
			t.Errorf("ParseRef(%q) = %v, want an error", text, ref)
		}
	}
}
