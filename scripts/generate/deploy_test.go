package main_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sexton/sexton/shared/testkit/samtemplate"
)

func checkout(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// buildFolder has the Makefile and the template. Its sam keeps the template that it is given and calls make as
// SAM does, and its go prints what it would build for.
func buildFolder(t *testing.T, samconfig string) string {
	t.Helper()
	dir := t.TempDir()
	files := map[string]string{
		"sam":            "#!/bin/sh\n" + `cp "$3" built.yaml && env -u MAKEFLAGS make -s build-ClearEfs ARTIFACTS_DIR=out`,
		"go":             "#!/bin/sh\n" + `echo "built for $GOARCH"`,
		"samconfig.toml": samconfig,
	}
	for _, name := range []string{"Makefile", "functions/functions.mk", "template.yaml", ".ci/pin-architecture"} {
		files[name] = checkout(t, name)
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestABuildCanBeDeployedOnlyAsTheArchitectureOfItsCode(t *testing.T) {
	for _, c := range []struct{ arch, goarch, other string }{{"x86_64", "amd64", "arm64"}, {"arm64", "arm64", "x86_64"}} {
		dir := buildFolder(t, "")
		if out := run(t, dir, "make", "build", "ARCH="+c.arch, "VERSION=1.10"); !strings.Contains(out, "for "+c.goarch) {
			t.Errorf("ARCH=%s: %s", c.arch, out)
		}
		built, err := os.ReadFile(filepath.Join(dir, "built.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		stack, err := samtemplate.Resolve(built, nil)
		if err != nil || !slices.Equal(stack.Functions["ClearEfs"].Architectures, []string{c.arch}) {
			t.Fatalf("ARCH=%s is not what a deploy with no parameter gets: %v", c.arch, err)
		}
		if got := stack.Outputs["Version"]; got != "1.10" {
			t.Errorf("the stack's version is %q", got)
		}
		if _, err := samtemplate.Resolve(built, parameters{"Architecture": c.other}); err == nil {
			t.Errorf("ARCH=%s can be deployed as %s", c.arch, c.other)
		}
	}
}

func TestABareSAMBuildFollowsTheSavedArchitecture(t *testing.T) {
	for saved, want := range map[string]string{"": "arm64", "arm64": "arm64", "x86_64": "amd64"} {
		dir := buildFolder(t, `parameter_overrides = "EfsMode=\"off\" Architecture=\"`+saved+`\""`)
		if out := run(t, dir, "make", "build-ClearEfs"); !strings.Contains(out, "built for "+want) {
			t.Errorf("with %q saved: %s", saved, out)
		}
	}
}

// documented returns the words of each command in the docs that begins so, as a shell splits them.
func documented(t *testing.T, start string) [][]string {
	t.Helper()
	text := strings.ReplaceAll(
		checkout(t, "docs/deployment.md")+checkout(t, "docs/hub.md")+checkout(t, "docs/local-testing.md"), "\\\n", "")
	var commands [][]string
	for _, line := range regexp.MustCompile(`(?m)^ *`+start+` .*`).FindAllString(text, -1) {
		if strings.Contains(line, "$(") {
			continue // the shell would call AWS to split it, so an end-to-end test runs it
		}
		commands = append(commands, strings.Split(run(t, t.TempDir(), "sh", "-c", `printf '%s\n' `+line), "\n"))
	}
	if len(commands) == 0 {
		t.Fatalf("the docs have no %s", start)
	}
	return commands
}

func TestTheDocumentedOverridesReachTheTemplateWhole(t *testing.T) {
	// SAM splits each word again at spaces, unless it finds quotes of its own. The AWS CLI takes a word as it is.
	for tool, override := range map[string]*regexp.Regexp{
		"sam":                regexp.MustCompile(`^(\w+)=(?:"([^"]*)"|([^ "]+))$`),
		"aws cloudformation": regexp.MustCompile(`^(\w+)=([^"]*)()$`),
	} {
		all := parameters{}
		for _, words := range documented(t, tool) {
			given := parameters{}
			for _, word := range valuesOf("--parameter-overrides", words) {
				m := override.FindStringSubmatch(word)
				if m == nil {
					t.Fatalf("%s would misread %s", tool, word)
				}
				given[m[1]] = m[2] + m[3]
			}
			if _, err := samtemplate.Load(given); err != nil {
				t.Errorf("%s: %v", words, err)
			}
			maps.Copy(all, given)
		}
		expect(t, "the docs for "+tool, map[string]bool{
			"give a name with a space": strings.Contains(all["BuilderNames"], " "),
		})
	}
}

func valuesOf(flag string, words []string) []string {
	start := slices.Index(words, flag) + 1
	if start == 0 {
		return nil
	}
	n := slices.IndexFunc(words[start:], func(word string) bool { return word == "" || strings.HasPrefix(word, "--") })
	return words[start : start+n]
}

func TestEveryDocumentedDeployGoesThroughS3(t *testing.T) {
	for command, flag := range map[string]string{
		"sam deploy":                          "--resolve-s3",
		"aws cloudformation deploy":           "--s3-bucket",
		"aws cloudformation create-stack-set": "--template-url",
	} {
		for _, words := range documented(t, command) {
			if !slices.Contains(words, flag) {
				t.Errorf("%s lacks %s", words, flag)
			}
		}
	}
}

// With no build, SAM would zip the source tree as every function.
func TestEveryDocumentedSAMDeployFollowsABuild(t *testing.T) {
	for _, page := range []string{"README.md", "docs/deployment.md", "docs/getting-started.md", "docs/hub.md"} {
		lines := strings.Split(checkout(t, page), "\n")
		for i, line := range lines {
			if strings.HasPrefix(line, "sam deploy") && !strings.HasPrefix(lines[i-1], "make build") {
				t.Errorf("%s:%d deploys with no build", page, i+1)
			}
		}
	}
}
