// Package knife reads the files in which Chef Workstation keeps a person's
// credentials. No error quotes a key.
package knife

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// Workstation says where knife's files are.
type Workstation struct {
	// Home is the home folder, for the default file and for paths that begin with ~.
	Home string
	// File is the credentials file. Empty means .chef/credentials under Home.
	File string
}

type profile struct {
	ClientName   string `toml:"client_name"`
	NodeName     string `toml:"node_name"`
	ClientKey    string `toml:"client_key"`
	ServerURL    string `toml:"chef_server_url"`
	TrustedCerts string `toml:"trusted_certs_dir"`
}

// Fill completes the empty fields of c from a profile. With no name it takes
// the profile that `knife config use` chose, or else "default".
func (w Workstation) Fill(c chefapi.Credentials, name string) (chefapi.Credentials, error) {
	w.File = cmp.Or(w.File, filepath.Join(w.Home, ".chef", "credentials"))
	p, err := w.profile(name)
	if err != nil {
		return c, err
	}
	c.URL, c.Client = cmp.Or(c.URL, p.ServerURL), cmp.Or(c.Client, p.ClientName, p.NodeName)
	if c.Key == "" {
		if c.Key, err = w.key(p.ClientKey); err != nil {
			return c, fmt.Errorf("client_key in %s: %w", w.File, err)
		}
	}
	if c.CA == "" {
		c.CA, err = trustedCertificates(w.resolve(cmp.Or(p.TrustedCerts, "trusted_certs")))
	}
	return c, err
}

func (w Workstation) profile(name string) (profile, error) {
	text, err := textfile.Read(w.File, strings.NewReader(""))
	if err != nil {
		return profile{}, fmt.Errorf("read knife's credentials: %w", err)
	}
	var tables map[string]toml.Primitive
	meta, err := toml.Decode(string(text), &tables)
	if err != nil {
		// The parser's own words can quote a key that is written in the file.
		syntax, _ := errors.AsType[toml.ParseError](err)
		return profile{},
			fmt.Errorf("%s is not valid TOML near line %d; a config.rb or knife.rb is not read", w.File, syntax.Position.Line)
	}
	if name == "" {
		if name, err = w.chosen(); err != nil {
			return profile{}, err
		}
	}
	table, found := tables[name]
	if !found {
		return profile{},
			fmt.Errorf("%s has no profile %.80q, only %q; a name with dots needs quotes, as in ['chef.example.com']",
				w.File, name, slices.Sorted(maps.Keys(tables)))
	}
	var p profile
	if meta.PrimitiveDecode(table, &p) != nil {
		return profile{}, fmt.Errorf(
			"profile %q in %s must be a table whose client_name, client_key and chef_server_url are strings", name, w.File)
	}
	return p, nil
}

func (w Workstation) chosen() (string, error) {
	text, err := textfile.Read(w.resolve("context"), nil)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return cmp.Or(strings.TrimSpace(string(text)), "default"), nil
}

// key reads client_key, which is either the key itself or its path.
func (w Workstation) key(value string) (string, error) {
	if value = strings.TrimSpace(value); value == "" {
		return "", errors.New("it is not set")
	}
	if looksLikePEM(value) {
		return value, nil
	}
	return ReadPEM(w.resolve(value), nil)
}

// resolve reads a path as knife does: from the folder of the credentials file.
func (w Workstation) resolve(path string) string {
	if rest, found := strings.CutPrefix(filepath.ToSlash(path), "~/"); found {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	resolved, _ := filepath.Abs(filepath.Join(filepath.Dir(w.File), path)) // without a working folder, the read fails
	return resolved
}
