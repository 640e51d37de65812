package deadletter

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"
)

// spoolBytes is about how much text a spool gives back at once.
const spoolBytes = 1 << 20

// A Spool keeps letters in a temporary file, so that all of a large input can be checked before any is sent.
type Spool struct {
	file    *os.File
	writer  *bufio.Writer
	encoder *gob.Encoder
}

// NewSpool makes an empty spool, which must be closed.
func NewSpool() (*Spool, error) {
	file, err := os.CreateTemp("", "sexton-replay-")
	if err != nil {
		return nil, err
	}
	writer := bufio.NewWriter(file)
	return &Spool{file: file, writer: writer, encoder: gob.NewEncoder(writer)}, nil
}

// Add keeps a letter.
func (s *Spool) Add(l Letter) error { return s.encoder.Encode(l) }

// Each gives the letters back in order, some at a time, and stops at the first error.
func (s *Spool) Each(do func([]Letter) error) error {
	if err := s.writer.Flush(); err != nil {
		return err
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var letters []Letter
	for decoder, size := gob.NewDecoder(s.file), 0; ; {
		var l Letter
		if err := decoder.Decode(&l); errors.Is(err, io.EOF) {
			return do(letters)
		} else if err != nil {
			return err
		}
		if size += len(l.Body); size > spoolBytes {
			if err := do(letters); err != nil {
				return err
			}
			letters, size = nil, len(l.Body)
		}
		letters = append(letters, l)
	}
}

// Close removes the file.
func (s *Spool) Close() error { return errors.Join(s.file.Close(), os.Remove(s.file.Name())) }
