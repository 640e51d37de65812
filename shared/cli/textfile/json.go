package textfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Item is a JSON value, and the line on which it begins.
type Item struct {
	Value json.RawMessage
	Line  int
}

// Stream yields the items of JSON text one at a time, whether it holds one value, an
// array or a sequence such as JSON Lines. It ends after an error, which quotes no text.
// An object whose first key is one of lists, in any case, gives the items of those lists instead of itself.
func Stream(text io.Reader, lists ...string) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		source := &window{text: text, line: 1}
		items := splitter{Decoder: json.NewDecoder(source), lists: lists}
		for {
			value, err := items.next()
			if errors.Is(err, io.EOF) && !items.inArray && !items.inObject {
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

// splitter steps into what only holds items, so that it is never in memory whole.
type splitter struct {
	*json.Decoder
	lists             []string
	inArray, inObject bool
}

func (s *splitter) next() (value json.RawMessage, err error) {
	for err == nil {
		switch more := s.More(); {
		case s.inArray && !more:
			if _, err = s.Token(); err == nil {
				s.inArray = false
			}
		case s.inObject && !more:
			if _, err = s.Token(); err == nil {
				s.inObject = false
			}
		case s.inObject && !s.inArray:
			err = s.member()
		case !s.inArray && s.enter():
			_, err = s.Token()
		default:
			err = s.Decode(&value)
			return value, err
		}
	}
	return nil, err
}

var opening = regexp.MustCompile(`^(?:\[|\{\s*"(\w+)"\s*:\s*\[)`)

// enter looks at the start of the next value, which More has brought into the buffer.
func (s *splitter) enter() bool {
	var head [64]byte
	n, _ := s.Buffered().Read(head[:]) // the end of the text opens nothing
	if match := opening.FindSubmatch(head[:n]); match != nil {
		s.inArray, s.inObject = head[0] == '[', s.isList(string(match[1]))
	}
	return s.inArray || s.inObject
}

// member enters an object's next list, or skips whatever else comes next.
func (s *splitter) member() error {
	key, err := s.Token()
	if name, _ := key.(string); err != nil || !s.isList(name) {
		return cmp.Or(err, s.Decode(new(json.RawMessage)))
	}
	open, err := s.Token()
	if s.inArray = open == json.Delim('['); err == nil && !s.inArray && open != nil {
		return fmt.Errorf("%s is not a list", key)
	}
	return err
}

func (s *splitter) isList(key string) bool {
	return slices.ContainsFunc(s.lists, func(list string) bool { return strings.EqualFold(list, key) })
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
