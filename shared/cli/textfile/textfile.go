// Package textfile reads files as editors, shells and consoles save them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most that is held at once: a file in Read, and an item in Stream.
const MaxSize = 64 << 20

// ErrTooLarge names MaxSize.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)

// Open returns a file's text as UTF-8. The path "-" is standard input.
func Open(path string, stdin io.Reader) (io.ReadCloser, error) {
	if path == "-" {
		return newReader(io.NopCloser(stdin)), nil
	}
	file, err := os.Open(path) //nolint:gosec // the operator chooses the file
	if err != nil {
		return nil, err
	}
	return newReader(file), nil
}

// Read returns all that Open would give.
func Read(path string, stdin io.Reader) ([]byte, error) {
	file, err := Open(path, stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(text) > MaxSize {
		err = fmt.Errorf("it is %w", ErrTooLarge)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

type reader struct {
	io.Closer
	text io.Reader
}

func newReader(raw io.ReadCloser) reader {
	return reader{Closer: raw, text: transform.NewReader(raw, unicode.BOMOverride(encoding.UTF8Validator))}
}

func (r reader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = errors.New("not UTF-8, or UTF-16 with a byte order mark; save it as UTF-8")
	}
	return n, err
}
