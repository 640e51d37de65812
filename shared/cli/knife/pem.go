package knife

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sexton/sexton/shared/cli/textfile"
	"github.com/sexton/sexton/shared/clients/secret"
)

// longestPath is above any real path, and far below the length of an RSA key.
const longestPath = 500

// ReadPEM returns the text of a key or certificate file. The path "-" is
// standard input. It refuses a key given in place of its path, which the error
// of a failed open would print.
func ReadPEM(path string, stdin io.Reader) (string, error) {
	if looksLikePEM(path) {
		return "", errors.New("want the path of a file, not its contents")
	}
	text, err := textfile.Read(path, stdin)
	return string(text), err
}

func looksLikePEM(text string) bool {
	return strings.Contains(text, "-----BEGIN") || strings.Contains(text, "\n") || len(text) > longestPath
}

// trustedCertificates joins the files that `knife ssl fetch` saved, if there are
// any. One that cannot be used is most likely another server's, and is passed over.
func (w Workstation) trustedCertificates(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var all strings.Builder
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); entry.IsDir() || ext != ".crt" && ext != ".pem" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		text, err := ReadPEM(path, nil)
		if err != nil {
			w.Note("Warning: skipped %s", err)
			continue
		}
		usable, skipped := secret.Certificates(text)
		for _, why := range skipped {
			w.Note("Warning: in %s, skipped %s", path, why)
		}
		if len(usable) > 0 {
			all.WriteString(text + "\n")
		}
	}
	return all.String(), nil
}
