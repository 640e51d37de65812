package builder

import (
	"fmt"
	"strings"

	"github.com/sexton/sexton/shared/cleaners/builder/packer"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/clients/instance"
)

// Tag marks an instance as a disposable builder when its value is "true".
const Tag = packer.Tag

// mark is how an instance says that it is a builder.
type mark struct {
	// by describes the tag, and is empty for an unmarked instance.
	by string
	// padded means that only stray spaces stand between the tag and a mark.
	// The role's IAM condition compares without trimming.
	padded bool
}

// Marked reports whether the instance's tags say that it is a builder.
func Marked(inst instance.Instance, s Settings) bool {
	return markOf(inst, s).by != ""
}

func markOf(inst instance.Instance, s Settings) mark {
	var found mark
	switch set, padded := inst.Tags.OptIn(Tag); {
	case inst.Tags.OptOut(Tag):
		return mark{}
	case set:
		if found = (mark{by: fmt.Sprintf("%s=%q", Tag, inst.Tags[Tag]), padded: padded}); !padded {
			return found
		}
	}
	name, named := inst.Tags["Name"]
	for _, pattern := range s.Names {
		switch by := fmt.Sprintf("Name=%q", name); {
		case named && cleanup.MatchesName(pattern, name):
			return mark{by: by}
		case named && cleanup.MatchesName(pattern, strings.TrimSpace(name)):
			found = mark{by: by, padded: true}
		}
	}
	return found
}
