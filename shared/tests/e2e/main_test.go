//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

// The functions' logical IDs.
const (
	terminateBuilder = "TerminateBuilder"
	deregisterChef   = "DeregisterChef"
	clearEfs         = "ClearEfs"
)

// suite holds what is too slow to make for each test.
var suite struct {
	root     string // the checkout
	built    string // holds LOGICAL_ID/bootstrap
	template string // template.yaml after SAM's transform
	member   string // infra/member.yaml, likewise fitted to moto
	moto     string // host and port
}

func TestMain(m *testing.M) {
	code, err := runSuite(context.Background(), m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		code = 1
	}
	os.Exit(code)
}

func runSuite(ctx context.Context, m *testing.M) (code int, err error) {
	for _, name := range []string{"python", "moto_server", "aws-lambda-rie", "goiardi"} {
		if _, err := os.Stat(tool(name)); err != nil {
			return 0, fmt.Errorf("%s is missing, and `make tools` installs it: %w", name, err)
		}
	}
	if suite.root, err = samtemplate.Root(); err != nil {
		return 0, err
	}
	if suite.built, err = os.MkdirTemp("", "sexton-e2e-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(suite.built) //nolint:errcheck // A leftover folder fails no test.
	if err := buildFunctions(ctx); err != nil {
		return 0, err
	}
	if suite.template, err = transformTemplate(ctx, "template.yaml"); err != nil {
		return 0, err
	}
	if suite.member, err = transformTemplate(ctx, memberTemplate); err != nil {
		return 0, err
	}
	moto, err := startMoto(ctx)
	if err != nil {
		return 0, err
	}
	code = m.Run()
	moto.stop()
	if code != 0 {
		fmt.Fprintf(os.Stderr, "moto's errors:\n%s", moto.linesWithout("HTTP/1.1"))
	}
	return code, nil
}

func tool(name string) string {
	dir := os.Getenv("SEXTON_TOOLS")
	if dir == "" {
		dir = filepath.Join(os.Getenv("HOME"), ".cache", "sexton", "tools")
	}
	return filepath.Join(dir, "bin", name)
}

// buildFunctions calls the Makefile as `sam build` does, but for this machine's processor.
func buildFunctions(ctx context.Context) error {
	arch := map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH]
	list, err := os.ReadFile(filepath.Join(suite.root, "functions", "functions.mk"))
	if err != nil {
		return err
	}
	for _, match := range regexp.MustCompile(`(?m)^FOLDER_(\w+)`).FindAllStringSubmatch(string(list), -1) {
		id := match[1]
		build := exec.CommandContext(ctx, "make", "-C", suite.root, "build-"+id, "ARCH="+arch)
		build.Env = append(os.Environ(), "ARTIFACTS_DIR="+filepath.Join(suite.built, id))
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", id, err, output)
		}
	}
	return nil
}

func transformTemplate(ctx context.Context, path string) (string, error) {
	transform := exec.CommandContext(ctx, tool("python"), "testdata/transform.py",
		filepath.Join(suite.root, path), "s3://unused/function.zip")
	transform.Env, transform.Stderr = isolatedEnv(), os.Stderr
	template, err := transform.Output()
	if err != nil {
		return "", fmt.Errorf("transform %s: %w", path, err)
	}
	return string(template), nil
}

func startMoto(ctx context.Context) (*server, error) {
	address, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	suite.moto = address.String()
	// Otherwise each account starts by loading a thousand public images, and each function needs its zip in S3.
	env := isolatedEnv("MOTO_EC2_LOAD_DEFAULT_AMIS=false", "VALIDATE_LAMBDA_S3=false")
	return startServer(ctx, address, env, "python", "testdata/serve_moto.py",
		"--host", address.Addr().String(), "--port", fmt.Sprint(address.Port()))
}

// isolatedEnv is a whole environment for a child, so that it can find no real credentials, proxy or metadata service.
func isolatedEnv(more ...string) []string {
	return append([]string{
		"AWS_ACCESS_KEY_ID=" + dummyCredential,
		"AWS_SECRET_ACCESS_KEY=" + dummyCredential,
		"AWS_REGION=" + region,
		"AWS_DEFAULT_REGION=" + region,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
		"SEXTON_IP_RANGES=" + os.DevNull,
		"PYTHONDONTWRITEBYTECODE=1",
	}, more...)
}
