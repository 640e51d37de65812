package main

import (
	"io/fs"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sexton/sexton/shared/cleaners/catalog"
)

var repository = os.DirFS("../..")

func TestTheCommittedFilesAreWhatAnEmptyFolderGets(t *testing.T) {
	root := t.TempDir()
	if err := write(root); err != nil {
		t.Fatal(err)
	}
	fresh := os.DirFS(root)
	err := fs.WalkDir(fresh, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		want, err := fs.ReadFile(fresh, path)
		got, _ := fs.ReadFile(repository, path) // a missing file is stale too
		if diff := cmp.Diff(string(got), string(want)); diff != "" {
			t.Errorf("%s is stale. Run `make generate`, which changes it so:\n%s", path, diff)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachFunctionHasAMainToBuild(t *testing.T) {
	for _, spec := range catalog.All {
		if _, err := fs.Stat(repository, "functions/"+spec.Folder+"/main.go"); err != nil {
			t.Errorf("%s: %v", spec.Function, err)
		}
	}
}
