package stack

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/engine/settings"
)

const ownPrefix = "SEXTON_"

// sections holds the variables under those of a file's keys that are for Sexton.
type sections map[string]map[string]string

// of finds a function's section as SAM does: by its logical ID, or else by its path in a nested stack.
func (s sections) of(function cleanup.Function) (variables map[string]string, listed bool, err error) {
	variables, listed = s[string(function)]
	if len(variables) > 0 {
		return variables, true, nil
	}
	var nested []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if strings.HasSuffix(key, "/"+string(function)) {
			nested, variables, listed = append(nested, key), s[key], true
		}
	}
	if len(nested) > 1 {
		return nil, false, fmt.Errorf("%q are of different stacks, and sexton works on one: keep only that one", nested)
	}
	return variables, listed, nil
}

func (f *File) readSections(text []byte) (sections, error) {
	values, err := textfile.Values(text)
	if err != nil {
		return nil, err
	}
	all := sections{}
	for _, value := range values {
		var raw map[string]map[string]json.RawMessage
		if json.Unmarshal(value, &raw) != nil {
			return nil, errors.New(`want an object keyed by logical ID, like {"LogicalId": {"SEXTON_MODE": "enforce"}}`)
		}
		for _, key := range slices.Sorted(maps.Keys(raw)) {
			if key == everyFunction || slices.Contains(f.catalog.Functions(), cleanup.Function(path.Base(key))) {
				err = f.readSection(all, key, raw[key])
			} else {
				err = f.checkForeign(key, slices.Collect(maps.Keys(raw[key])))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (f *File) readSection(all sections, key string, variables map[string]json.RawMessage) error {
	if all[key] == nil {
		all[key] = map[string]string{}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		text, ok := scalar(variables[name])
		if !ok && (strings.HasPrefix(name, ownPrefix) || strings.HasPrefix(name, "AWS_")) {
			return fmt.Errorf("%.60s of %s must be a string or a number", name, key)
		}
		all[key][name] = text
		f.checkVariable(key, name, text)
	}
	return nil
}

// checkForeign lets another application's section pass. A misspelt one of Sexton's
// is refused, since its function would run with the shared settings instead.
func (f *File) checkForeign(key string, variables []string) error {
	ours := slices.ContainsFunc(variables, func(name string) bool { return strings.HasPrefix(name, ownPrefix) })
	for _, name := range append(f.catalog.Functions(), everyFunction) {
		if base := path.Base(key); strings.EqualFold(base, string(name)) || ours && terminal.Resembles(base, string(name)) {
			return fmt.Errorf("%.60q is not a section that Sexton knows: did you mean %s?", key, name)
		}
	}
	if ours {
		f.warn("the section %.60q is ignored, since it is not %s or one of %s", key, everyFunction, f.catalog.Functions())
	}
	return nil
}

// knownSettings lists every setting that some function reads from a variable.
func knownSettings(catalog cleanup.Catalog) []cleanup.Setting {
	known := settings.Common()
	for _, spec := range catalog {
		known = append(append(known, spec.Mode), spec.Settings...)
	}
	return slices.DeleteFunc(known, func(s cleanup.Setting) bool { return s.Variable == "" })
}

// checkVariable warns of a name that nothing reads, and of a value that is not what it looks like.
func (f *File) checkVariable(key, name, value string) {
	if slices.ContainsFunc(f.known, func(s cleanup.Setting) bool { return s.Variable == name }) {
		if r, found := unseen(value); found {
			f.warn("%s of %s has the character %U, which matches only itself: retype it if a plain space, or none, was meant",
				name, key, r)
		}
		return
	}
	for _, s := range f.known {
		if terminal.Resembles(name, s.Variable) || name == s.Parameter {
			f.warn("%.60q of %s is ignored: did you mean %s?", name, key, s.Variable)
			return
		}
	}
	if strings.HasPrefix(strings.ToUpper(name), ownPrefix) {
		f.warn("%.60q of %s is ignored, since Sexton has no such setting", name, key)
	}
}

// unseen finds a character such as a no-break space inside a value, or inside a part of a list.
func unseen(value string) (rune, bool) {
	for part := range strings.SplitSeq(value, ",") {
		for _, r := range strings.TrimSpace(part) {
			if r > unicode.MaxASCII && !unicode.IsPrint(r) {
				return r, true
			}
		}
	}
	return 0, false
}

// scalar gives a JSON string, number, boolean or null as a variable's text.
func scalar(value json.RawMessage) (text string, ok bool) {
	if value[0] == '{' || value[0] == '[' {
		return "", false
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return strings.TrimSpace(text), true
}
