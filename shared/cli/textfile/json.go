package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
)

// Item is a JSON value, and the line on which it begins.
type Item struct {
	Value json.RawMessage
	Line  int
}

// Stream yields the items of JSON text one at a time, whether it holds one value, an
// array or a sequence such as JSON Lines. It ends after an error, which quotes no text.
func Stream(text io.Reader) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		source := &window{text: text, line: 1}
		items := splitter{Decoder: json.NewDecoder(source)}
		for {
			value, err := items.next()
			if errors.Is(err, io.EOF) && !items.inArray {
				return
			}
			source.advance(items.InputOffset() - int64(len(value)))
			if err != nil {
				yield(Item{}, source.explain(err))
				return
			}
			if !yield(Item{Value: value, Line: source.line}, nil) {
				return
			}
			source.advance(items.InputOffset())
		}
	}
}

// Values returns all that Stream would yield.
func Values(text []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for item, err := range Stream(bytes.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		values = append(values, item.Value)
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

// window holds the text that the decoder has read ahead, to count the lines in it.
type window struct {
	text  io.Reader
	ahead bytes.Buffer
	// offset and line are where ahead begins.
	offset int64
	line   int
}

// Read fills p, because the decoder scans a run of spaces again after each short read.
func (w *window) Read(p []byte) (int, error) {
	room := MaxSize + 1 - w.ahead.Len()
	if room <= 0 {
		return 0, fmt.Errorf("a value after line %d is %w", w.line, ErrTooLarge)
	}
	n, err := io.ReadFull(w.text, p[:min(len(p), room)])
	w.ahead.Write(p[:n])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (w *window) advance(to int64) {
	w.line += bytes.Count(w.ahead.Next(int(to-w.offset)), []byte("\n"))
	w.offset = to
}

// explain gives the place of a syntax error but none of the text, which may be a key.
func (w *window) explain(err error) error {
	w.advance(w.offset + int64(w.ahead.Len()-len(bytes.TrimLeft(w.ahead.Bytes(), " \t\r\n"))))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("not valid JSON: it ends too soon, in what begins on line %d", w.line)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); !ok {
		return err
	}
	// The decoder's own offset leaves out brackets and commas, so the broken item is read again alone.
	began := w.line
	again := json.NewDecoder(bytes.NewReader(w.ahead.Bytes())).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](again); ok {
		w.advance(w.offset + syntax.Offset - 1)
	}
	if w.line == began {
		return fmt.Errorf("not valid JSON near line %d", began)
	}
	return fmt.Errorf("not valid JSON near line %d, in what begins on line %d", w.line, began)
}
