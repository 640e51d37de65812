package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/testkit/rig"
)

const startServing = "start one with `sexton-demo --serve`"

func newInvoke() *cobra.Command {
	var dir string
	var e emulator
	cmd := &cobra.Command{
		Use:   "invoke FUNCTION EVENT",
		Short: "Run a built function under the Lambda emulator, against the served sandbox",
		Long: "Does what `sam local invoke` does, with no Docker. `make invoke` builds the function and calls this.\n" +
			"The function's log goes to standard error, and its reply to standard output.",
		Example: "  sexton-demo invoke DeregisterChef .sexton-demo/events/deregister-chef.json --bootstrap build/bootstrap",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if e.env, err = servedEnv(cmd.Context(), dir, cleanup.Function(args[0])); err != nil {
				return err
			}
			event, err := textfile.Read(args[1], cmd.InOrStdin())
			if err != nil {
				return err
			}
			e.log = cmd.ErrOrStderr()
			reply, err := e.invoke(cmd.Context(), event)
			if err != nil {
				return err
			}
			return printReply(cmd.OutOrStdout(), reply)
		},
	}
	cmd.Flags().StringVar(&dir, "dir", defaultDir, "the folder that --serve wrote")
	cmd.Flags().StringVar(&e.bootstrap, "bootstrap", "./bootstrap", "the function, built for this machine")
	cmd.Flags().StringVar(&e.program, "emulator", "aws-lambda-rie", "AWS's Lambda runtime interface emulator")
	return cmd
}

// servedEnv is a function's whole environment. It inherits nothing, so real
// credentials cannot reach the function.
func servedEnv(ctx context.Context, dir string, name cleanup.Function) ([]string, error) {
	path := filepath.Join(dir, settingsFile)
	text, err := textfile.Read(path, nil)
	if err != nil {
		return nil, fmt.Errorf("no sandbox is served from %s; %s: %w", dir, startServing, err)
	}
	var envs map[cleanup.Function]rig.Env
	if err := json.Unmarshal(text, &envs); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if envs[name] == nil {
		return nil, fmt.Errorf("%s has no function %q; want one of %s", path, name, catalog.All.Functions())
	}
	address, err := netip.ParseAddrPort(strings.TrimPrefix(envs[name]["AWS_ENDPOINT_URL"], "http://"))
	if err != nil || !address.Addr().IsLoopback() {
		return nil, fmt.Errorf("AWS_ENDPOINT_URL in %s is not a sandbox on this machine; %s", path, startServing)
	}
	if !listening(ctx, address.String()) {
		return nil, fmt.Errorf("the sandbox at %s has stopped; %s", address, startServing)
	}
	env := []string{
		"AWS_LAMBDA_FUNCTION_NAME=" + string(name), "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + string(name), "AWS_SECRET_ACCESS_KEY=dummy",
	}
	for key, value := range envs[name] {
		env = append(env, key+"="+value)
	}
	return env, nil
}

func printReply(out io.Writer, reply []byte) error {
	var text bytes.Buffer
	var failure struct{ ErrorMessage string }
	if json.Indent(&text, reply, "", "  ") != nil || json.Unmarshal(reply, &failure) != nil {
		return fmt.Errorf("the function gave no reply: %.200q", reply)
	}
	fmt.Fprintln(out, text.String())
	if failure.ErrorMessage != "" {
		return errors.New("the function failed")
	}
	return nil
}
