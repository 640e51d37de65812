// Package knife reads the files in which Chef Workstation keeps a person's
// credentials, and finds them as knife does. No error quotes a key.
package knife

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// ErrNotSetUp means that there is no credentials file, and no Ruby file that takes its place.
var ErrNotSetUp = errors.New("knife has no credentials file")

// Workstation is where knife would be run.
type Workstation struct {
	Getenv func(string) string
	// Dir is the working folder, from which knife looks upwards for a .chef folder.
	Dir string
	// File and Profile are a person's own choice, and empty for knife's.
	File, Profile string
	// Note is told which files are used, and which are passed over.
	Note func(format string, args ...any)
}

type profile struct {
	ClientName   string `toml:"client_name"`
	NodeName     string `toml:"node_name"`
	ClientKey    string `toml:"client_key"`
	ServerURL    string `toml:"chef_server_url"`
	TrustedCerts string `toml:"trusted_certs_dir"`
}

// Fill completes the empty fields of c from a profile.
func (w Workstation) Fill(c chefapi.Credentials) (chefapi.Credentials, error) {
	at := w.locate()
	if err := w.checkRuby(at, c); err != nil {
		return c, err
	}
	p, err := w.profile(at)
	if errors.Is(err, ErrNotSetUp) && at.ruby != "" && c.URL != "" && c.Client != "" {
		err = nil // the key may lie beside the Ruby file
	}
	if err != nil {
		return c, err
	}
	c.URL = cmp.Or(c.URL, p.ServerURL)
	c.Client = cmp.Or(c.Client, p.ClientName, p.NodeName, w.Getenv("LOGNAME"), w.Getenv("USER"), w.Getenv("USERNAME"))
	if c.URL == "" {
		return c, fmt.Errorf("the profile in %s has no chef_server_url", at.credentials)
	}
	if !chefapi.ValidClientName(strings.TrimSpace(c.Client)) {
		return c, fmt.Errorf("%.80q cannot be the name of a Chef client; check client_name in %s", c.Client, at.credentials)
	}
	if c.Key == "" {
		if c.Key, err = at.key(p.ClientKey, c.Client); err != nil {
			return c, fmt.Errorf("client_key in %s: %w", at.credentials, err)
		}
	}
	if c.CA == "" {
		c.CA, err = w.trustedCertificates(at.trustedCerts(p.TrustedCerts))
	}
	return c, err
}

func (w Workstation) profile(at places) (profile, error) {
	if at.credentials == "" {
		return profile{}, ErrNotSetUp
	}
	text, err := textfile.Read(at.credentials, strings.NewReader(""))
	if errors.Is(err, fs.ErrNotExist) {
		return profile{}, fmt.Errorf("%w at %s", ErrNotSetUp, at.credentials)
	} else if err != nil {
		return profile{}, fmt.Errorf("read knife's credentials: %w", err)
	}
	var tables map[string]toml.Primitive
	meta, err := toml.Decode(string(text), &tables)
	if err != nil {
		// The parser's own words can quote a key that is written in the file.
		syntax, _ := errors.AsType[toml.ParseError](err)
		return profile{}, fmt.Errorf("%s is not valid TOML near line %d; a config.rb or knife.rb is not read",
			at.credentials, syntax.Position.Line)
	}
	name, err := w.chosen(at)
	if err != nil {
		return profile{}, err
	}
	table, found := tables[name]
	if !found {
		return profile{},
			fmt.Errorf("%s has no profile %.80q, only %q; a name with dots needs quotes, as in ['chef.example.com']",
				at.credentials, name, slices.Sorted(maps.Keys(tables)))
	}
	var p profile
	switch {
	case meta.PrimitiveDecode(table, &p) != nil:
		return p, fmt.Errorf("profile %q in %s must be a table whose client_name, client_key and chef_server_url are strings",
			name, at.credentials)
	case p.ClientName != "" && p.NodeName != "" && p.ClientName != p.NodeName:
		return p, fmt.Errorf("profile %q in %s has both client_name and node_name; keep one", name, at.credentials)
	}
	w.Note("Using knife's profile %q from %s.", name, at.credentials)
	return p, nil
}

// chosen is the profile that was asked for, or that `knife config use` chose.
func (w Workstation) chosen(at places) (string, error) {
	if name := strings.TrimSpace(cmp.Or(w.Profile, w.Getenv("CHEF_PROFILE"))); name != "" {
		return name, nil
	}
	text, err := textfile.Read(at.resolve("context"), nil)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return cmp.Or(strings.TrimSpace(string(text)), "default"), nil
}

// key reads client_key, which is the key itself, its path, or empty for a file with a usual name.
func (at places) key(value, client string) (string, error) {
	switch value = strings.TrimSpace(value); {
	case looksLikePEM(value):
		return value, nil
	case value != "":
		return ReadPEM(at.resolve(value), nil)
	}
	for _, name := range []string{client + ".pem", "user.pem"} {
		if path := firstExisting(under(at.besideConfig(), name)...); path != "" {
			return ReadPEM(path, nil)
		}
	}
	return "", fmt.Errorf("it is not set, and there is no %.80s.pem or user.pem in %s",
		client, strings.Join(at.besideConfig(), " or "))
}
