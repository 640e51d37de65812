package conformance

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/builder"
	"github.com/sexton/sexton/shared/cleaners/chefnode"
	"github.com/sexton/sexton/shared/cleaners/dns"
	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/engine/settings"
)

// allSettings is what the three functions read from one environment.
type allSettings struct {
	settings.Settings
	Builder builder.Settings
	Chef    chefnode.Settings
	EFS     filesystem.Settings
}

func parseSettings(env map[string]string) (allSettings, error) {
	getenv := func(name string) string { return env[name] }
	b, builderErr := settings.Parse(builder.Spec, getenv)
	c, chefErr := settings.Parse(chefnode.Spec, getenv)
	e, efsErr := settings.Parse(filesystem.Spec, getenv)
	all := allSettings{
		c, builder.ReadSettings(b.Values), chefnode.ReadSettings(c.Values), filesystem.ReadSettings(e.Values),
	}
	return all, errors.Join(builderErr, chefErr, efsErr)
}

func TestDefaultsDeleteNothing(t *testing.T) {
	want := allSettings{
		Settings: settings.Settings{Mode: cleanup.DryRun, Retention: cleanup.Retention, Values: cleanup.Values{}},
		Builder:  builder.Settings{Grace: 5 * time.Minute, MaxAge: 24 * time.Hour, PerHour: 100},
		Chef:     chefnode.Settings{NameTag: "sexton:chef-node", RunInterval: 35 * time.Minute, SweepPerHour: 2000},
		EFS: filesystem.Settings{
			Grace: 10 * time.Minute, FleetGrace: 72 * time.Hour, Clusters: filesystem.ClustersOff, PerHour: 20,
		},
	}
	if got, err := parseSettings(nil); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestUntidyValuesWorkLikeTidyOnes(t *testing.T) {
	s, err := parseSettings(map[string]string{
		"SEXTON_MODE": " Enforce\r", "SEXTON_BUILDER_NAMES": "Packer Builder , ci-*,", "SEXTON_BUILDER_GRACE": "0s",
		"SEXTON_BUILDER_MAX_AGE": "1d", "SEXTON_EFS_FLEET_GRACE": "2d 12H", "SEXTON_CHEF_AT": "shutting-down",
	})
	if err != nil || s.Mode != cleanup.Enforce ||
		!reflect.DeepEqual(s.Builder.Names, []string{"Packer Builder", "ci-*"}) ||
		s.Builder.Grace != 0 || s.Builder.MaxAge != 24*time.Hour || s.EFS.FleetGrace != 60*time.Hour ||
		!s.Chef.AtShuttingDown {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestBadValueNamesItsSetting(t *testing.T) {
	for name, values := range map[string][]string{
		"SEXTON_MODE":            {"yes"},
		"SEXTON_ACCOUNT":         {"1234"},
		"SEXTON_QUEUE_URL":       {"arn:aws:sqs:us-east-1:123456789012:q"},
		"SEXTON_BUILDER_NAMES":   {"*", "a, **", "web-?"},
		"SEXTON_BUILDER_GRACE":   {"5", "-1m", "1d-1h", "soon", "9999d2562047h"},
		"SEXTON_BUILDER_MAX_AGE": {"0s"},
		"SEXTON_EFS_PER_HOUR":    {"0", "-1", "1.5"},
		"SEXTON_CHEF_NAME_TAG":   {"*"},
		"SEXTON_EFS_CLUSTERS":    {"on"},
	} {
		for _, value := range values {
			if _, err := parseSettings(map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s=%s: %v", name, value, err)
			}
		}
	}
}

func TestKeyPastedIntoTheSecretSettingIsNotEchoed(t *testing.T) {
	_, err := parseSettings(map[string]string{"SEXTON_CHEF_SECRET": `{"key":"MIIEow"}`})
	if err == nil || strings.Contains(err.Error(), "MIIEow") || !strings.Contains(err.Error(), "SEXTON_CHEF_SECRET") {
		t.Errorf("got %v", err)
	}
}

func TestSAMLocalOnlyPreviewsUnlessItHasAnEndpointAndAQueue(t *testing.T) {
	env := map[string]string{
		"AWS_SAM_LOCAL": "true", "AWS_REGION": "us-east-1", "SEXTON_ACCOUNT": "123456789012", "SEXTON_MODE": "enforce",
		"SEXTON_QUEUE_URL": "ClearEfsQueue", "SEXTON_TABLE": "Ledger",
	}
	if s, err := parseSettings(env); err != nil || !s.PreviewOnly || s.Table != "" || s.Complete(filesystem.Spec) != nil {
		t.Errorf("with SAM's logical IDs: %+v, %v", s, err)
	}
	env["AWS_ENDPOINT_URL"] = "http://127.0.0.1:4566"
	if s, err := parseSettings(env); err != nil || !s.PreviewOnly || s.Complete(filesystem.Spec) != nil {
		t.Errorf("with the shell's endpoint and no env-vars file: %+v, %v", s, err)
	}
	env["SEXTON_QUEUE_URL"] = "http://127.0.0.1:4566/123456789012/work"
	s, _ := parseSettings(env)
	if err := s.Complete(chefnode.Spec); s.PreviewOnly || err == nil ||
		!strings.Contains(err.Error(), "SEXTON_DLQ_URL") || !strings.Contains(err.Error(), "SEXTON_CHEF_SECRET") {
		t.Errorf("with an endpoint and a queue: %+v, %v", s, err)
	}
}

func TestAMalformedSettingIsNotAlsoReportedAsMissing(t *testing.T) {
	env := map[string]string{"SEXTON_DNS_ZONES": "not a zone!", "SEXTON_ACCOUNT": "123", "SEXTON_MODE": "enforce"}
	s, err := settings.Parse(dns.Spec, func(name string) string { return env[name] })
	report := errors.Join(err, s.Complete(dns.Spec)).Error()
	for _, variable := range []string{"SEXTON_DNS_ZONES", "SEXTON_ACCOUNT", "SEXTON_TABLE"} {
		missing := strings.Contains(report, variable+" is not set")
		if strings.Count(report, variable) != 1 || missing != (env[variable] == "") {
			t.Errorf("%s is not reported once, and as what it is:\n%s", variable, report)
		}
	}
}
