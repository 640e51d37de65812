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

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/report"
	"github.com/sexton/sexton/shared/cli/scan"
	"github.com/sexton/sexton/shared/cli/terminal"
	"github.com/sexton/sexton/shared/engine/settings"
)

// scanOptions are the flags of plan with no ID.
type scanOptions struct {
	all         bool
	out, html   string
	credentials credentialFlags

	flags *pflag.FlagSet
}

func (o *scanOptions) addTo(cmd *cobra.Command) {
	o.flags = pflag.NewFlagSet("scan", pflag.ContinueOnError)
	o.flags.BoolVar(&o.all, "all", false, "list every finding, not the first few of each reason")
	o.flags.StringVar(&o.out, "out", "", "save what would go to this `file`, to review and give to run --plan")
	o.flags.StringVar(&o.html, "html", "", "write the findings to this `file`, as one page to share")
	o.credentials.addTo(o.flags)
	cmd.Flags().AddFlagSet(o.flags)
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
	if plan.force && options.out == "" {
		return usagef("--force needs IDs, or --out FILE to add the lines that may be forced to a plan")
	}
	if err := options.check(); err != nil {
		return err
	}
	config, err := a.scanConfig(ctx, plan)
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
	if len(found.Parts) == 0 {
		return usagef("--function and --organization leave nothing that can be scanned")
	}

	// A file that cannot be written does not cost the scan's result.
	saveErr := errors.Join(
		saveFile(options.out, func(w io.Writer) error { return found.WritePlan(w, a.catalog) }),
		saveFile(options.html, func(w io.Writer) error { return report.Write(w, found) }),
	)
	if saveErr != nil {
		plan.scan.out, plan.scan.html = "", ""
	}
	if err := cmp.Or(a.print(found, func() { a.printScan(found, plan) }), saveErr); err != nil {
		return err
	}
	if gaps := found.Gaps(); len(gaps) > 0 {
		return fmt.Errorf("the scan is incomplete: %d of its %d parts could not be read in full", len(gaps), len(found.Parts))
	}
	return nil
}

func (a *app) scanConfig(ctx context.Context, plan planOptions) (scan.Config, error) {
	options := &plan.scan
	if err := options.credentials.read(a); err != nil {
		return scan.Config{}, err
	}
	s, err := a.loadStackOrDefaults(ctx)
	if err != nil {
		return scan.Config{}, err
	}
	config := scan.Config{
		Scope: cleanup.Scope{Account: s.Account, Region: s.Region}, AWS: a.connection.untuned, Now: a.now,
		Settings: map[cleanup.Function]settings.Settings{}, Wants: plan.keeps, Force: plan.force, Named: plan.only != "",
		Command: a.scanCommand,
	}
	for _, spec := range a.catalog {
		if plan.only == "" || plan.only == spec.Function {
			config.Catalog = append(config.Catalog, spec)
		}
	}
	if plan.organization != "" {
		config.Organization = plan.organizationIn
	}
	// A function that the stack leaves out is still scanned for, with its defaults.
	for _, f := range s.Functions {
		config.Settings[f.Name] = f.Settings
	}
	scopes, err := a.scopes(ctx)
	if err != nil {
		return scan.Config{}, err
	}
	if a.isHub() {
		config.Hub = &scan.Hub{Cover: s.Cover(), Role: a.role(), Scopes: scopes}
	}
	options.credentials.applyTo(ctx, a, &config)
	return config, nil
}

// scanCommand aims a finding's command at what was scanned.
func (a *app) scanCommand(scope cleanup.Scope, words ...string) string {
	switch words[0] {
	case "sexton":
		return a.inScope(scope, words[1:]...)
	case "aws":
		abroad := scope.Account != a.stack.Account
		if profile := a.profileInUse(); profile != "" && !abroad {
			words = append(words, "--profile", profile)
		}
		if file := a.connection.file; file != nil && file.Endpoint != "" {
			words = append(words, "--endpoint-url", file.Endpoint)
		}
		if abroad {
			// The shell refuses this until the variable is set, so it cannot run in the wrong account.
			return terminal.Command(words...) + ` --profile "${PROFILE_` + scope.Account + `:?}"`
		}
	}
	return terminal.Command(words...)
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
