package cli_test

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sexton/sexton/shared/cleaners/catalog"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/cli/stack"
)

const neededSettings = `"SEXTON_ACCOUNT": 123456789012, "SEXTON_TABLE": "ledger", "AWS_ENDPOINT_URL": null,
	"SEXTON_QUEUE_URL": "https://sqs.eu-west-1.amazonaws.com/123456789012/work",
	"SEXTON_DLQ_URL": "https://sqs.eu-west-1.amazonaws.com/123456789012/dead"`

func loadSettingsFile(text []byte) (*stack.Stack, error) {
	file, err := stack.ReadFile(catalog.All, "-", bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	s, err := file.Stack("eu-west-1")
	if err != nil {
		return nil, err
	}
	return s, s.Validate()
}

func TestAnUntidyFileGivesTheSameSettingsAsACleanOne(t *testing.T) {
	shared, own := `"Parameters": {`+neededSettings+`, "SEXTON_EFS_PER_HOUR": 1}`,
		`"ClearEfs": {"SEXTON_EFS_PER_HOUR": 7, "SEXTON_MODE": " Enforce "}`
	clean := "{" + shared + ",\n" + own + "}"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "UTF-16": wide, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"array": "[{" + shared + "},{" + own + "}]", "lines": "{" + own + "}\n{" + shared + "}",
	} {
		s, err := loadSettingsFile([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		f, _ := s.Function(filesystem.Function)
		if len(s.Functions) != 2 || s.Account != "123456789012" || filesystem.ReadSettings(f.Settings.Values).PerHour != 7 ||
			f.Settings.Mode != cleanup.Enforce {
			t.Errorf("%s gave %+v", name, s)
		}
	}
}

func TestParametersAloneServeEveryFunctionThatTheTemplateWouldDeploy(t *testing.T) {
	for extra, want := range map[string]int{"": 2, `,"SEXTON_CHEF_SECRET":"chef"`: 3} {
		s, err := loadSettingsFile([]byte(`{"Parameters":{` + neededSettings + extra + `}}`))
		if err != nil || len(s.Functions) != want {
			t.Errorf("got %+v, %v; want %d functions", s, err, want)
		}
	}
}

func TestABadFileIsRefusedWithItsCause(t *testing.T) {
	efs := func(extra string) string { return `{"ClearEfs":{` + neededSettings + extra + `}}` }
	builder := func(extra string) string { return strings.Replace(efs(extra), "ClearEfs", "TerminateBuilder", 1) }
	for text, want := range map[string]string{
		"":                               "no settings",
		`{"SEXTON_MODE":"enforce"}`:      "keyed by logical ID",
		`{"ClearEFS":{}}`:                `"ClearEFS" is not`,
		`{"ClearEfs":{}}`:                "SEXTON_ACCOUNT is not set",
		efs(`,"SEXTON_MODE":"go"`):       `SEXTON_MODE is "go"`,
		efs(`,"SEXTON_MODE":[]`):         "must be a string",
		efs(`,"AWS_REGION":"eu-west-2"`): "two regions",
		efs("") + builder(`,"SEXTON_ACCOUNT":"999999999999"`):         "SEXTON_ACCOUNT differs",
		efs("") + builder(`,"AWS_ENDPOINT_URL":"http://127.0.0.1:1"`): "different values of AWS_ENDPOINT_URL",
		strings.ReplaceAll(efs(""), "eu-west-1", "us-west-2"):         "is for the region us-west-2, not eu-west-1",
	} {
		if _, err := loadSettingsFile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestTheSampleFileHasAllThreeFunctions(t *testing.T) {
	file, err := stack.ReadFile(catalog.All, "../../../events/env.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	if s, err := file.Stack(file.Region); err != nil || s.Validate() != nil || len(s.Functions) != 3 ||
		s.Region != "us-east-1" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestAFileIsReadAsSAMReadsIt(t *testing.T) {
	for extra, want := range map[string]string{
		`"ClearEfs":{"SEXTON_MODE":"enforce"}`: "TerminateBuilder:dry-run " +
			"ClearEfs:enforce ",
		`"Sexton/ClearEfs":{"SEXTON_MODE":"off"},"Shop":{"PORTS":[80]}`: "TerminateBuilder:dry-run " +
			"ClearEfs:off ",
		`"Sexton/ClearEfs":{"SEXTON_MODE":"off"},"ClearEfs":{"SEXTON_MODE":"enforce"}`: "TerminateBuilder:dry-run " +
			"ClearEfs:enforce ",
		`"A/ClearEfs":{},"B/ClearEfs":{}`: "different stacks",
		`"ClearEf":{"SEXTON_MODE":"off"}`: "did you mean ClearEfs?",
	} {
		got := ""
		if s, err := loadSettingsFile([]byte(`{"Parameters":{` + neededSettings + `},` + extra + `}`)); err != nil {
			got = err.Error()
		} else {
			for _, f := range s.Functions {
				got += string(f.Name) + ":" + string(f.Settings.Mode) + " "
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", extra, got, want)
		}
	}
}

func TestWhatWouldSilentlyHaveNoEffectIsNamed(t *testing.T) {
	for extra, want := range map[string]string{
		`"SEXTON_EFS_GRCE":"1d"`:                             "did you mean SEXTON_EFS_GRACE?",
		`"sexton_mode":"off"`:                                "did you mean SEXTON_MODE?",
		`"EfsMode":"off"`:                                    "did you mean SEXTON_MODE?",
		`"SEXTON_COLOUR":"red"`:                              "no such setting",
		`"SEXTON_BUILDER_NAMES":"a,Packer\u00a0Builder"`:     "U+00A0",
		`"SEXTON_BUILDER_NAMES":"\u200bweb*"`:                "U+200B",
		`"SEXTON_BUILDER_NAMES":"a,\u00a0b c","OTHER_APP":1`: "",
		`"A":1},"Parameters":{"SEXTON_MODE":"off"`:           "TerminateBuilder is left out",
	} {
		file, err := stack.ReadFile(catalog.All, "-", strings.NewReader(`{"ClearEfs":{`+neededSettings+`,`+extra+`}}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(file.Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gave %q, want %q", extra, got, want)
		}
	}
}
