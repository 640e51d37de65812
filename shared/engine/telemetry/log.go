// Package telemetry writes logs and metrics.
package telemetry

import (
	"io"
	"log/slog"

	"github.com/sexton/sexton/shared/cleanup"
)

// NewLogger writes one JSON object to a line, without its empty strings.
func NewLogger(w io.Writer, function cleanup.Function) *slog.Logger {
	dropEmpty := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Value.Kind() == slog.KindString && attr.Value.String() == "" {
			return slog.Attr{}
		}
		return attr
	}
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: dropEmpty})).With("function",
		string(function))
}
