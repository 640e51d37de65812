package textfile

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryEncodingAndLayoutGivesTheSameValues(t *testing.T) {
	for name, enc := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16LE with a mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with a mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, layout := range []string{`[{"a":"é"},{"b":2}]`, "{\"a\":\"é\"}\r\n{\"b\":2}\r\n",
			"\n [{\"a\":\"é\"}]\r\r{\"b\":2}"} {
			raw, _ := enc.NewEncoder().String(layout)
			text, err := Read("-", strings.NewReader(raw))
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if values, err := Values(text); err != nil || fmt.Sprintf("%s", values) != `[{"a":"é"} {"b":2}]` {
				t.Errorf("%s %q: %s, %v", name, layout, values, err)
			}
		}
	}
}

func TestErrorsNameTheCauseAndQuoteNothing(t *testing.T) {
	for text, want := range map[string]string{
		"{}\n{}\n{\"key\": secret}\n":    "line 3",
		"[\n{},\n{\n\"key\": secret}\n]": "line 4",
		"[{}\n{}]":                       "line 2",
		"{}\n]":                          "line 2",
		`["secret",`:                     "ends too soon",
		`["secret"`:                      "ends too soon",
		`{"key": "secret`:                "ends too soon",
		"{\"secret\":\"\xe9\"}":          "save it as UTF-8",
	} {
		decoded, err := Read("-", strings.NewReader(text))
		if err == nil {
			_, err = Values(decoded)
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefusedAtTheLimit(t *testing.T) {
	if _, err := Read("-", io.Reader(endless{})); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestEachItemKnowsItsLine(t *testing.T) {
	var lines []int
	for item, err := range Stream(strings.NewReader("{}\r\n\r\n[\n {\n},\n 1, 2]\n{}")) {
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, item.Line)
	}
	if fmt.Sprint(lines) != "[1 4 6 6 7]" {
		t.Errorf("got %v", lines)
	}
}

func TestAWrapperGivesTheItemsOfItsLists(t *testing.T) {
	for text, want := range map[string]string{
		`{ "Records": [1, [2]], "next": {"records": [0]}, "records": [3]} 4`: "1 [2] 3 4 ",
		`{"records":[]}{"other":[1]}`:                                        `{"other":[1]} `,
		`{"records":[1]`:                                                     "1 not valid JSON: it ends too soon",
		`{"records":[1],"records":{}}`:                                       "1 records is not a list",
	} {
		got := ""
		for item, err := range Stream(strings.NewReader(text), "records") {
			if got += string(item.Value) + " "; err != nil {
				got = strings.TrimSpace(got) + " " + err.Error()
			}
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %q, want %q", text, got, want)
		}
	}
}
