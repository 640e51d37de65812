// Package gzipped compresses what the ledger stores.
package gzipped

import (
	"bytes"
	"compress/gzip"
	"io"
	"sync"
)

// A compressor takes a megabyte, and raises peak memory by several, so the whole process shares one.
var compressor struct {
	sync.Mutex
	*gzip.Writer
}

// decompressors saves 40 KB of garbage for each row of a long history.
var decompressors = sync.Pool{New: func() any { return new(gzip.Reader) }}

// Compress returns data in gzip's format.
func Compress(data []byte) []byte {
	compressor.Lock()
	defer compressor.Unlock()
	if compressor.Writer == nil {
		compressor.Writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // a valid level
	}
	var compressed bytes.Buffer
	compressor.Reset(&compressed)
	_, _ = compressor.Write(data) // a buffer takes every write
	_ = compressor.Close()
	return compressed.Bytes()
}

// Decompress undoes Compress, and fails if the data has been damaged.
func Decompress(data []byte) ([]byte, error) {
	decompressor, _ := decompressors.Get().(*gzip.Reader)
	defer decompressors.Put(decompressor)
	if err := decompressor.Reset(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return io.ReadAll(decompressor)
}
