package filesystem

import (
	"time"

	"github.com/sexton/sexton/shared/cleanup"
)

const clusterPattern = `[A-Za-z0-9*._:/@+=-]+`

var (
	graceSetting = cleanup.Setting{
		Variable: "SEXTON_EFS_GRACE", Parameter: "EfsGrace", Default: "10m", Format: cleanup.Duration(),
		Help: "Time from first seeing listed owners, or a cluster, gone to the first delete.",
	}
	fleetGraceSetting = cleanup.Setting{
		Variable: "SEXTON_EFS_FLEET_GRACE", Parameter: "EfsFleetGrace", Default: "72h", Format: cleanup.Duration(),
		Help: "The same for owners named by a tag, and for a cluster whose control plane is in an Auto Scaling group, " +
			"since either can scale to zero and return.",
	}
	clustersSetting = cleanup.Setting{
		Variable: "SEXTON_EFS_CLUSTERS", Parameter: "EfsClusters", Default: string(ClustersOff),
		Format: cleanup.OneOf(ClustersOff, ClustersDependents, ClustersAll),
		Help: "Read kubernetes.io/cluster/NAME=owned as ownership. A cluster counts as gone only if its control plane " +
			"was seen. " +
			"This widens the role, because IAM cannot match a tag key by prefix. With dependents it may delete " +
			"any mount target, and with all any file system, that sexton:keep does not protect.",
	}
	clusterNamesSetting = cleanup.Setting{
		Variable: "SEXTON_EFS_CLUSTER_NAMES", Parameter: "EfsClusterNames",
		Format: cleanup.Matching(`^$|^`+clusterPattern+`( *, *`+clusterPattern+`)*$`,
			"cluster names that commas separate, in which * matches anything"),
		Help: "Comma-separated names, as in kubernetes.io/cluster/NAME, to which EfsClusters is narrowed. " +
			"* matches anything. Empty means all clusters. This does not narrow the role.",
	}
	perHourSetting = cleanup.Setting{
		Variable: "SEXTON_EFS_PER_HOUR", Parameter: "EfsPerHour", Default: "20", Format: cleanup.Count(),
		Help: "Most file systems to touch in an hour. An access point that goes alone does not count.",
	}
)

// Settings configure the cleaner.
type Settings struct {
	Grace      time.Duration
	FleetGrace time.Duration
	Clusters   Clusters
	// ClusterNames narrows Clusters, unless it is empty.
	ClusterNames []string
	PerHour      int
}

// Clusters says how much of what a Kubernetes cluster owns may be deleted.
type Clusters string

// The values of SEXTON_EFS_CLUSTERS.
const (
	ClustersOff        Clusters = "off"
	ClustersDependents Clusters = "dependents"
	ClustersAll        Clusters = "all"
)

// ReadSettings gives each setting its value or its default.
func ReadSettings(v cleanup.Values) Settings {
	return Settings{
		Grace:        v.Duration(graceSetting),
		FleetGrace:   v.Duration(fleetGraceSetting),
		Clusters:     Clusters(v.Text(clustersSetting)),
		ClusterNames: v.List(clusterNamesSetting),
		PerHour:      v.Count(perHourSetting),
	}
}
