package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/clients/chefapi"
)

// credentialFlags let a scan reach Chef where no stack says how.
type credentialFlags struct {
	secret, url, client, key, ca string
	// directory is nil unless the flags give a key.
	directory *chefapi.Directory
}

func (f *credentialFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.secret, "chef-secret", "", "`ID` of the secret that holds the Chef keys (default: the stack's)")
	flags.StringVar(&f.url, "chef-url", "", "`URL` of a Chef organization to scan")
	flags.StringVar(&f.client, "chef-client", "", "`name` of the Chef client or user to sign as")
	flags.StringVar(&f.key, "chef-key", "", "`file` with that client's private key")
	flags.StringVar(&f.ca, "chef-ca", "", "`file` with the Chef server's certificate or its authority's")
}

// read makes no call, so that a mistake shows at once.
func (f *credentialFlags) read(a *app) error {
	switch given := cmp.Or(f.ca, f.url, f.client, f.key); {
	case given == "":
		return nil
	case f.secret != "":
		return usagef("--chef-secret cannot be combined with the other --chef flags")
	case f.ca != "" && f.url == "":
		return usagef("--chef-ca needs --chef-url, --chef-client and --chef-key")
	case f.url == "", f.client == "", f.key == "":
		return usagef("--chef-url, --chef-client and --chef-key go together")
	}
	key, err := textfile.Read(f.key, a.stdin)
	if err != nil {
		if strings.Contains(f.key, "PRIVATE KEY") {
			return usagef("--chef-key takes the key's file, not its text")
		}
		return fmt.Errorf("--chef-key: %w", err)
	}
	var ca []byte
	if f.ca != "" {
		if ca, err = textfile.Read(f.ca, a.stdin); err != nil {
			return fmt.Errorf("--chef-ca: %w", err)
		}
	}
	credentials, err := chefapi.Credentials{URL: f.url, Client: f.client, Key: string(key), CA: string(ca)}.Tidy()
	if err != nil {
		return usagef("the --chef flags: %w", err)
	}
	f.directory = chefapi.FromCredentials("the --chef flags", credentials, a.now)
	return nil
}

func (f *credentialFlags) applyTo(a *app, config *scan.Config) {
	if f.secret != "" {
		f.directory = chefapi.FromSecret(a.connection.aws, f.secret, a.now)
	}
	for i, spec := range config.Catalog {
		if spec.Function == chefnode.Function && f.directory != nil {
			config.Catalog[i].New = func(env cleanup.Env) (cleanup.Cleaner, error) {
				cleaner := chefnode.NewWith(f.directory, env)
				cleaner.Settings.Secret = f.directory.Name
				return cleaner, nil
			}
		}
	}
}

func (f *credentialFlags) nextSteps(r scan.Report) []nextStep {
	untrusted := slices.ContainsFunc(r.Parts, func(p scan.Part) bool { return p.Reason == cleanup.UntrustedCertificate })
	skipped := slices.ContainsFunc(r.Parts, func(p scan.Part) bool {
		return p.Name == "Chef" && p.Coverage == scan.Skipped
	})
	return []nextStep{
		{untrusted && f.url != "", "Trust the Chef server", "add --chef-ca FILE, with what `knife ssl fetch` saves"},
		{skipped, "Scan Chef too", "add --chef-url URL --chef-client NAME --chef-key FILE, or --chef-secret ID"},
	}
}
