package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/report"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/clients/chefapi"
	"github.com/sexton/sexton/shared/engine/settings"
)

// scanOptions are the flags of plan with no ID.
type scanOptions struct {
	all       bool
	out, html string
	chef      struct{ secret, url, client, key, ca string }

	flags *pflag.FlagSet
}

func (o *scanOptions) addTo(cmd *cobra.Command) {
	o.flags = pflag.NewFlagSet("scan", pflag.ContinueOnError)
	o.flags.BoolVar(&o.all, "all", false, "list every finding, not the first few of each reason")
	o.flags.StringVar(&o.out, "out", "", "save what would go to this `file`, to review and give to run --plan")
	o.flags.StringVar(&o.html, "html", "", "write the findings to this `file`, as one page to share")
	o.flags.StringVar(&o.chef.secret, "chef-secret", "",
		"`ID` of the secret that holds the Chef keys (default: the stack's)")
	o.flags.StringVar(&o.chef.url, "chef-url", "", "`URL` of a Chef organization to scan")
	o.flags.StringVar(&o.chef.client, "chef-client", "", "`name` of the Chef client or user to sign as")
	o.flags.StringVar(&o.chef.key, "chef-key", "", "`file` with that client's private key")
	o.flags.StringVar(&o.chef.ca, "chef-ca", "", "`file` with the Chef server's certificate or its authority's")
	cmd.Flags().AddFlagSet(o.flags)
	cmd.MarkFlagsRequiredTogether("chef-url", "chef-client", "chef-key")
	cmd.MarkFlagsMutuallyExclusive("chef-secret", "chef-url")
}

// refuseWithIDs keeps a flag of the scan from being silently ignored.
func (o *scanOptions) refuseWithIDs() (err error) {
	o.flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			err = usagef("--%s belongs to a scan of the whole account: leave out the IDs", f.Name)
		}
	})
	return err
}

// check refuses what would otherwise come to light only after a long scan.
func (o *scanOptions) check() error {
	if o.chef.ca != "" && o.chef.url == "" {
		return usagef("--chef-ca needs --chef-url, --chef-client and --chef-key")
	}
	if o.out != "" && filepath.Clean(o.out) == filepath.Clean(o.html) {
		return usagef("--out and --html name the same file")
	}
	for _, path := range []string{o.out, o.html} {
		if info, err := os.Stat(path); path == "-" || err == nil && info.IsDir() {
			return usagef("--out and --html take the name of a file, not %s", path)
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
	}
	return nil
}

func (a *app) scan(ctx context.Context, plan planOptions) error {
	options := plan.scan
	if plan.force || plan.only != "" {
		return usagef("--force and --function need IDs; with none, plan scans everything as a sweep would")
	}
	if err := options.check(); err != nil {
		return err
	}
	config, err := a.scanConfig(ctx, options)
	if err != nil {
		return err
	}
	bar := &scanProgress{printer: a.log}
	config.Progress = bar.update
	found, err := scan.Run(ctx, config)
	bar.Done()
	if err != nil {
		return err
	}

	// A file that cannot be written does not cost the scan's result.
	saveErr := errors.Join(
		saveFile(options.out, found.WritePlan),
		saveFile(options.html, func(w io.Writer) error { return report.Write(w, found) }),
	)
	if saveErr != nil {
		options.out, options.html = "", ""
	}
	if err := cmp.Or(a.print(found, func() { a.printScan(found, options) }), saveErr); err != nil {
		return err
	}
	if gaps := found.Gaps(); len(gaps) > 0 {
		return fmt.Errorf("the scan is incomplete: %d of its %d parts could not be read in full", len(gaps), len(found.Parts))
	}
	return nil
}

func (a *app) scanConfig(ctx context.Context, options scanOptions) (scan.Config, error) {
	directory, err := a.chefFromFlags(options)
	if err != nil {
		return scan.Config{}, err
	}
	s, err := a.loadStackOrDefaults(ctx)
	if err != nil {
		return scan.Config{}, err
	}
	config := scan.Config{
		AWS: a.connection.untuned, Account: a.connection.account, Chef: directory, Now: a.now,
		Settings: map[cleanup.Function]settings.Settings{},
	}
	// A function that the stack leaves out is still scanned for, with its defaults.
	for _, f := range s.Functions {
		config.Settings[f.Name] = f.Settings
	}
	if id := cmp.Or(options.chef.secret,
		config.Settings[chefnode.Function].Values.Text(chefnode.SecretSetting)); directory == nil && id != "" {
		config.Chef = chefapi.FromSecret(a.connection.aws, id, a.now)
	}
	return config, nil
}

// chefFromFlags returns nil if the flags give no key.
func (a *app) chefFromFlags(options scanOptions) (*chefapi.Directory, error) {
	flags := options.chef
	if flags.url == "" && flags.key == "" {
		return nil, nil
	}
	key, err := textfile.Read(flags.key, a.stdin)
	if err != nil {
		if strings.Contains(flags.key, "PRIVATE KEY") {
			return nil, usagef("--chef-key takes the key's file, not its text")
		}
		return nil, fmt.Errorf("--chef-key: %w", err)
	}
	var ca []byte
	if flags.ca != "" {
		if ca, err = textfile.Read(flags.ca, a.stdin); err != nil {
			return nil, fmt.Errorf("--chef-ca: %w", err)
		}
	}
	credentials, err := chefapi.Credentials{URL: flags.url, Client: flags.client, Key: string(key), CA: string(ca)}.Tidy()
	if err != nil {
		return nil, usagef("the --chef flags: %w", err)
	}
	return chefapi.FromCredentials("the --chef flags", credentials, a.now), nil
}

// saveFile writes nothing for an empty path. The file names every stale machine,
// so only its owner may read it.
func saveFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o600)
}

// scanProgress shows one bar at a time, for the step that the scan is at.
type scanProgress struct {
	terminal.Progress
	printer     terminal.Printer
	part        string
	done, total int
}

func (p *scanProgress) update(part string, done, total int) {
	if part != p.part || total != p.total || done < p.done {
		p.Done()
		p.Progress, p.part, p.done, p.total = p.printer.Progress("Scanning "+part, total), part, 0, total
	}
	p.Add(done - p.done)
	p.done = done
}
