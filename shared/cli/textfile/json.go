package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
)

// Stream yields the items of JSON text one at a time, whether it holds one value, an
// array or a sequence such as JSON Lines. It ends after an error, which quotes no text.
func Stream(text io.Reader) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		source := &lineCounter{text: text}
		items := splitter{Decoder: json.NewDecoder(source)}
		for {
			value, err := items.next()
			if errors.Is(err, io.EOF) && !items.inArray {
				return
			}
			if err != nil {
				yield(nil, source.explain(err, items.Buffered()))
				return
			}
			if !yield(value, nil) {
				return
			}
		}
	}
}

// Values returns all that Stream would yield.
func Values(text []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for value, err := range Stream(bytes.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

type splitter struct {
	*json.Decoder
	inArray bool
}

// next steps over the brackets of an outermost array, so that the array is never held whole.
func (s *splitter) next() (value json.RawMessage, err error) {
	for s.atBracket() {
		if _, err := s.Token(); err != nil {
			return nil, err
		}
		s.inArray = !s.inArray
	}
	err = s.Decode(&value)
	return value, err
}

func (s *splitter) atBracket() bool {
	if more := s.More(); s.inArray {
		return !more
	}
	var first [1]byte
	_, _ = s.Buffered().Read(first[:]) // More has skipped any space, and the end of the text is no bracket
	return first[0] == '['
}

type lineCounter struct {
	text  io.Reader
	lines int
}

// Read fills p, because the decoder scans a run of spaces again after each short read.
func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := io.ReadFull(c.text, p)
	c.lines += bytes.Count(p[:n], []byte("\n"))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// explain gives the place of a syntax error but none of the text, which may be a key.
func (c *lineCounter) explain(err error, buffered io.Reader) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("not valid JSON: it ends too soon")
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); !ok {
		return err
	}
	// The decoder's own offset leaves out brackets and commas, so the broken item is read again alone.
	rest, _ := io.ReadAll(buffered)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(rest)).Decode(new(struct{}))); ok {
		rest = rest[syntax.Offset-1:]
	}
	return fmt.Errorf("not valid JSON near line %d", 1+c.lines-bytes.Count(rest, []byte("\n")))
}
