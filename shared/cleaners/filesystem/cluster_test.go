package filesystem_test

import (
	"maps"
	"testing"
	"time"

	"github.com/sexton/sexton/shared/cleaners/filesystem"
	"github.com/sexton/sexton/shared/cleanup"
	"github.com/sexton/sexton/shared/testkit/rig"
	"github.com/sexton/sexton/shared/testkit/scene"
)

func inCluster(name string, more ...scene.Tags) scene.Tags {
	tags := scene.Tags{"kubernetes.io/cluster/" + name: "owned"}
	for _, m := range more {
		maps.Copy(tags, m)
	}
	return tags
}

func master(cluster string) scene.Tags {
	return inCluster(cluster, scene.Tags{"Name": cluster + "-master-0"})
}

func clustersOn(names string) rig.Env {
	return rig.Env{"SEXTON_EFS_CLUSTERS": "all", "SEXTON_EFS_CLUSTER_NAMES": names, "SEXTON_EFS_GRACE": "0s"}
}

func TestHostedClustersDataOutlivesItsLastWorker(t *testing.T) {
	w := scene.New(t, clustersOn(""))
	owner := w.Launch(nil)
	fs, host := w.AddFileSystem(inCluster("hosted")), w.AddFileSystem(scene.Tags{ownedBy: owner})
	volume := w.AddAccessPoint(host, inCluster("hosted"))
	workers := []string{
		w.Launch(inCluster("hosted", scene.Tags{"Name": "hosted-workers-0"})),
		w.Launch(inCluster("hosted", scene.Tags{"Name": "other-master-0"})),
		w.Launch(inCluster("hosted", scene.Tags{"sigs.k8s.io/cluster-api-provider-aws/role": "node"})),
		w.Launch(scene.Tags{"kubernetes.io/cluster/hosted": "shared", "k8s.io/role/master": "1"}),
	}
	w.SweepFully(filesystem.Function)
	for _, id := range append(workers, owner) {
		end(w, id)
	}
	w.Settle()
	w.Clock.Advance(7 * scene.Day)
	w.SweepFully(filesystem.Function)
	for _, id := range []string{fs, host, volume} {
		if w.Expect(id, cleanup.Kept, filesystem.NoControlPlane).Forcible() || !w.EFS.Exists(id) {
			t.Errorf("%s is gone, or force is suggested for it", id)
		}
	}
	w.Untouched(fs)
	w.Untouched(host)

	w.Force(filesystem.Function, fs)
	w.Clock.Advance(time.Minute)
	w.Cleared(fs)
}

func TestSweepFindsEveryKindOfControlPlaneBehindItsWorkers(t *testing.T) {
	w := scene.New(t, clustersOn(""))
	var all []string
	for name, mark := range map[string]scene.Tags{
		"openshift": {"Name": "openshift-master-2"},
		"newer":     {"Name": "newer-control-plane-x7k"},
		"capa":      {"sigs.k8s.io/cluster-api-provider-aws/role": "control-plane"},
		"kops":      {"k8s.io/role/control-plane": "1"},
		"old-kops":  {"k8s.io/role/master": "1"},
	} {
		w.Launch(inCluster(name))
		w.Launch(inCluster(name, mark))
		all = append(all, w.AddFileSystem(inCluster(name)))
	}
	w.SweepFully(filesystem.Function)
	for _, inst := range w.EC2.Instances() {
		w.EC2.Terminate(inst.ID)
	}
	w.SweepFully(filesystem.Function)
	for _, fs := range all {
		if w.EFS.Exists(fs) {
			t.Errorf("%v stays: %s", w.EFS.Tags(fs), w.Journal.Last(fs).Detail)
		}
	}
}

func TestClusterNamesNarrowWhatGoesAndNotWhatProtects(t *testing.T) {
	w := scene.New(t, clustersOn("ci-*, demo"))
	ended := []string{w.Launch(master("ci-7")), w.Launch(master("demo-2"))}
	w.Launch(master("prod"))
	listed, unlisted := w.AddFileSystem(inCluster("ci-7")), w.AddFileSystem(inCluster("demo-2"))
	both, host := w.AddFileSystem(inCluster("ci-7", inCluster("demo-2"))), w.AddFileSystem(inCluster("ci-7"))
	w.AddAccessPoint(host, inCluster("prod"))
	for _, id := range ended {
		end(w, id)
	}
	w.SweepFully(filesystem.Function)
	for _, fs := range []string{unlisted, both, host} {
		w.Force(filesystem.Function, fs)
		w.Untouched(fs)
	}
	if w.EFS.Exists(listed) {
		t.Error("the listed cluster's file system stays")
	}
}

// eksctl names a worker CLUSTER-NODEGROUP-Node, and "master" is a usual name for a group of Jenkins or Spark nodes.
func TestHostedWorkerThatIsNamedLikeAMasterIsNoControlPlane(t *testing.T) {
	w := scene.New(t, clustersOn(""))
	var all []string
	for name, mark := range map[string]scene.Tags{
		"managed":    {"eks:cluster-name": "managed"},
		"joined":     {"aws:eks:cluster-name": "joined"},
		"eksctl":     {"alpha.eksctl.io/nodegroup-name": "master"},
		"karpenter":  {"karpenter.sh/nodepool": "master"},
		"hypershift": {"sigs.k8s.io/cluster-api-provider-aws/role": "node"},
	} {
		all = append(all, w.AddFileSystem(inCluster(name)))
		w.Launch(inCluster(name, mark, scene.Tags{"Name": name + "-master-Node"}))
	}
	w.SweepFully(filesystem.Function)
	for _, inst := range w.EC2.Instances() {
		end(w, inst.ID)
	}
	w.Settle()
	for _, fs := range all {
		w.Untouched(fs)
		w.Expect(fs, cleanup.Kept, filesystem.NoControlPlane)
	}
}

func TestHostedClusterIsNotEndedByTheControlPlaneOfAnEarlierNamesake(t *testing.T) {
	w := scene.New(t, clustersOn(""))
	fs, old := w.AddFileSystem(inCluster("prod")), w.Launch(master("prod"))
	worker := w.Launch(inCluster("prod"))
	end(w, old)
	w.Settle()
	w.Clock.Advance(scene.Day)
	end(w, worker)
	w.SweepFully(filesystem.Function)
	w.Untouched(fs)
	if w.Expect(fs, cleanup.Kept, filesystem.NoControlPlane).Forcible() {
		t.Error("force is suggested")
	}
}

func TestForceIsNotSuggestedWhereAnyOwningClusterShowedOnlyWorkers(t *testing.T) {
	w := scene.New(t, clustersOn(""))
	fs := w.AddFileSystem(inCluster("a-typo", inCluster("hosted")))
	end(w, w.Launch(inCluster("hosted")))
	w.Settle()
	if w.Preview(filesystem.Function, fs).Forcible() {
		t.Error("force is suggested")
	}
}

// A kops cluster is paused by scaling every group to zero. Its state stays on etcd's volumes.
func TestClusterWhoseControlPlaneCanScaleToZeroGetsTheFleetsGrace(t *testing.T) {
	w := scene.New(t, clustersOn(""))
	kops := inCluster("paused", scene.Tags{"k8s.io/role/control-plane": "1", "aws:autoscaling:groupName": "masters"})
	fs := w.AddFileSystem(inCluster("paused"))
	end(w, w.Launch(kops))
	w.Drain()
	w.Clock.Advance(2 * scene.Day)
	w.SweepFully(filesystem.Function)
	w.Untouched(fs)

	w.Clock.Advance(scene.Day)
	w.SweepFully(filesystem.Function)
	if w.EFS.Exists(fs) {
		t.Errorf("it outlives the grace: %s", w.Journal.Last(fs).Detail)
	}
}
