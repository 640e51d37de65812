// Package textfile reads files as editors, shells and consoles save them.
package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// MaxSize is the largest file that is read.
const MaxSize = 64 << 20

// Read returns a file's text as UTF-8. The path "-" is standard input.
func Read(path string, stdin io.Reader) ([]byte, error) {
	source := stdin
	if path != "-" {
		file, err := os.Open(path) //nolint:gosec // the operator chooses the file
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	raw, err := io.ReadAll(io.LimitReader(source, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if len(raw) > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxSize>>20)
	}
	text, err := Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Decode turns UTF-8 or UTF-16, with or without a byte order mark, into plain
// UTF-8 with Unix line ends.
func Decode(raw []byte) ([]byte, error) {
	if order, wide := byteOrder(raw); wide {
		var err error
		if raw, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(raw); err != nil {
			return nil, fmt.Errorf("broken UTF-16: %w", err)
		}
	}
	raw = bytes.TrimPrefix(raw, []byte("\ufeff"))
	if !utf8.Valid(raw) || bytes.IndexByte(raw, 0) >= 0 {
		return nil, errors.New("not UTF-8 or UTF-16 text; save it as UTF-8")
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")), nil
}

// byteOrder spots UTF-16 by its mark, or by the zero half of a first ASCII character.
func byteOrder(raw []byte) (order unicode.Endianness, wide bool) {
	switch {
	case len(raw) < 2:
		return unicode.LittleEndian, false
	case raw[0] == 0xfe && raw[1] == 0xff, raw[0] == 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, raw[0] == 0xff && raw[1] == 0xfe || raw[1] == 0
}

// Values splits JSON text into its items, whether it holds one value, an array
// or a sequence such as JSON Lines.
func Values(text []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil {
			return nil, notJSON(text, err)
		}
		var items []json.RawMessage
		if value[0] != '[' || json.Unmarshal(value, &items) != nil {
			items = []json.RawMessage{value}
		}
		values = append(values, items...)
	}
}

// notJSON gives the place of a syntax error but none of the text, which may be a key.
func notJSON(text []byte, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return errors.New("not valid JSON: it ends too soon")
	}
	before := text[:min(int(syntax.Offset), len(text))]
	return fmt.Errorf("not valid JSON near line %d", 1+bytes.Count(bytes.TrimSuffix(before, []byte("\n")), []byte("\n")))
}
