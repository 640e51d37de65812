package knife

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sexton/sexton/shared/cli/textfile"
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

// trustedCertificates joins the files that `knife ssl fetch` saved, if there are any.
func trustedCertificates(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var all strings.Builder
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); entry.IsDir() || ext != ".crt" && ext != ".pem" {
			continue
		}
		text, err := ReadPEM(filepath.Join(dir, entry.Name()), nil)
		if err != nil {
			return "", err
		}
		if strings.Contains(text, "-----BEGIN CERTIFICATE-----") {
			all.WriteString(text + "\n")
		}
	}
	return all.String(), nil
}
