package knife

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sexton/sexton/shared/cleanup/lists"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// places are the files and folders that knife would use. Any may be empty.
type places struct {
	home, credentials, ruby string
	// folders are where a relative path is looked for, in order.
	folders []string
}

func (w Workstation) locate() places {
	at := places{home: cmp.Or(w.Getenv("HOME"), w.Getenv("USERPROFILE"))}
	var dotChef string
	if base := cmp.Or(firstExisting(w.Getenv("KNIFE_HOME"), w.Getenv("CHEF_HOME")), at.home); base != "" {
		dotChef = filepath.Join(base, ".chef")
		at.credentials = filepath.Join(dotChef, "credentials")
	}
	switch named := w.Getenv("CHEF_CREDENTIALS_FILE"); {
	case w.File != "":
		at.credentials, at.folders = w.File, []string{filepath.Dir(w.File), dotChef}
	case firstExisting(named) != "":
		// knife itself looks only in the first of these.
		at.credentials, at.folders = named, []string{dotChef, filepath.Dir(named)}
	default:
		if at.folders = []string{dotChef}; named != "" {
			w.Note("CHEF_CREDENTIALS_FILE names no file, so it is passed over, as knife does.")
		}
	}
	at.folders = slices.Compact(slices.DeleteFunc(at.folders, func(dir string) bool { return dir == "" }))
	for _, dir := range []string{w.Getenv("KNIFE_HOME"), w.Dir, nearestDotChef(w.Dir), dotChef} {
		if at.ruby == "" && dir != "" {
			at.ruby = firstExisting(filepath.Join(dir, "config.rb"), filepath.Join(dir, "knife.rb"))
		}
	}
	return at
}

func nearestDotChef(dir string) string {
	for ; dir != "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if found := firstExisting(filepath.Join(dir, ".chef")); found != "" {
			return found
		}
	}
	return ""
}

// resolve gives the first place in which a path exists, or else the first.
func (at places) resolve(path string) string {
	if rest, found := strings.CutPrefix(filepath.ToSlash(path), "~/"); found {
		return filepath.Join(at.home, rest)
	}
	if filepath.IsAbs(path) || len(at.folders) == 0 {
		return path
	}
	paths := under(at.folders, path)
	resolved, _ := filepath.Abs(cmp.Or(firstExisting(paths...), paths[0])) // without a working folder, the read fails
	return resolved
}

// besideConfig are the folders of the files that nothing names: the Ruby file's comes first.
func (at places) besideConfig() []string {
	if at.ruby == "" {
		return at.folders
	}
	return slices.Compact(append([]string{filepath.Dir(at.ruby)}, at.folders...))
}

func (at places) trustedCerts(setting string) string {
	if setting != "" {
		return at.resolve(setting)
	}
	return firstExisting(under(at.besideConfig(), "trusted_certs")...)
}

func under(folders []string, name string) []string {
	return lists.Map(folders, func(folder string) string { return filepath.Join(folder, name) })
}

func firstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

var rubySetting = regexp.MustCompile(`(?m)^[^#\n]*?\b(chef_server_url|node_name|client_key)(?:_contents)?\b`)

// checkRuby names the Ruby file that knife would run after the credentials. Only
// Ruby can read it, so it is an error if it decides what was left to knife.
func (w Workstation) checkRuby(at places, given chefapi.Credentials) error {
	if at.ruby == "" {
		return nil
	}
	text, err := textfile.Read(at.ruby, nil)
	if err != nil {
		w.Note("knife would also run %s, which could not be opened.", at.ruby)
		return nil //nolint:nilerr // the note says so
	}
	values := map[string]string{"chef_server_url": given.URL, "node_name": given.Client, "client_key": given.Key}
	var decided []string
	for _, match := range rubySetting.FindAllStringSubmatch(string(text), -1) {
		if setting := match[1]; values[setting] == "" && !slices.Contains(decided, setting) {
			decided = append(decided, setting)
		}
	}
	if len(decided) > 0 && w.File == "" && w.Profile == "" {
		return fmt.Errorf("knife takes %s from %s, and Sexton does not run Ruby; `knife config show` prints the values",
			strings.Join(decided, ", "), at.ruby)
	}
	w.Note("knife would also run %s, which Sexton does not.", at.ruby)
	return nil
}
