package builder

import (
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

var (
	namesSetting = cleanup.Setting{
		Variable: "SEXTON_BUILDER_NAMES", Parameter: "BuilderNames", Format: cleanup.Names(),
		Help: "Comma-separated Name tags that mark a builder besides sexton:builder=true, such as Packer Builder. " +
			"* matches anything. The role may terminate every instance so named.",
	}
	graceSetting = cleanup.Setting{
		Variable: "SEXTON_BUILDER_GRACE", Parameter: "BuilderGrace", Default: "5m", Format: cleanup.Duration(),
		Help: "Time from an image's completion to its builder's termination.",
	}
	maxAgeSetting = cleanup.Setting{
		Variable: "SEXTON_BUILDER_MAX_AGE", Parameter: "BuilderMaxAge", Default: "24h", Format: cleanup.PositiveDuration(),
		Help: "Age at which a builder with no finished image counts as abandoned.",
	}
	perHourSetting = cleanup.Setting{
		Variable: "SEXTON_BUILDER_PER_HOUR", Parameter: "BuilderPerHour", Default: "100", Format: cleanup.Count(),
		Help: "Most builders to stop or terminate, and Packer leftovers to delete, in an hour.",
	}
)

// Settings configure the cleaner.
type Settings struct {
	Names   []string
	Grace   time.Duration
	MaxAge  time.Duration
	PerHour int
}

// ReadSettings gives each setting its value or its default.
func ReadSettings(v cleanup.Values) Settings {
	return Settings{
		Names:   v.List(namesSetting),
		Grace:   v.Duration(graceSetting),
		MaxAge:  v.Duration(maxAgeSetting),
		PerHour: v.Count(perHourSetting),
	}
}
