package ledger

import (
	"bytes"
	"compress/gzip"
	"io"
	"sync"
)

// A gzip writer takes a megabyte to set up, and a reader 40 KB, which is far more than a row.
var (
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

func compress(data []byte) []byte {
	writer, _ := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	var compressed bytes.Buffer
	writer.Reset(&compressed)
	_, _ = writer.Write(data) // a buffer takes every write
	_ = writer.Close()
	return compressed.Bytes()
}

// unmarshalRecord reads a row of the history, in either format.
func unmarshalRecord[T any](item Item) (record T, err error) {
	if item.Format < compressedFormat {
		return unmarshal[T](item)
	}
	if err := item.readableAs(compressedFormat); err != nil {
		return record, err
	}
	if item.Data, err = decompress(item.Data); err != nil {
		return record, item.unreadable(err)
	}
	item.Format = format
	return unmarshal[T](item)
}

func decompress(data []byte) ([]byte, error) {
	reader, _ := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	if err := reader.Reset(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
