// Package sealed stores values in the cache behind a checksum that ties each to
// its key, so that an edited, truncated or misplaced file is noticed. It does
// not stop a program that rewrites the checksum too.
package sealed

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// Format is part of every cache key and seal. It must change with the stored
// formats, and whenever a spec would select other files than before.
const Format = "4"

const maxFileBytes = 1 << 30

// ErrDamaged means that what the cache holds is not what was stored.
var ErrDamaged = errors.New("the cache entry is damaged")

// Encode returns the value as JSON, behind its checksum.
func Encode[T any](key string, value T) ([]byte, error) {
	body, err := json.Marshal(value)
	return append(checksumLine(key, body), body...), err
}

// Decode reverses [Encode].
func Decode[T any](key string, data []byte) (value T, err error) {
	_, body, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.HasPrefix(data, checksumLine(key, body)) {
		return value, ErrDamaged
	}
	err = json.Unmarshal(body, &value)
	return value, err
}

// ReadFile decodes a file.
func ReadFile[T any](key, name string) (value T, err error) {
	file, _, err := OpenRegular(name)
	if err != nil {
		return value, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	if err != nil {
		return value, err
	}
	return Decode[T](key, data)
}

// OpenRegular opens a file of the cache, but does not wait on a pipe that was put in its place.
func OpenRegular(name string) (file *os.File, size int64, err error) {
	if file, err = os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, errors.Join(ErrDamaged, err, file.Close())
	}
	return file, info.Size(), nil
}

func checksumLine(key string, body []byte) []byte {
	sum := sha256.New()
	sum.Write([]byte(key + "\x00"))
	sum.Write(body)
	return fmt.Appendf(nil, "skilldriver %s %x\n", Format, sum.Sum(nil))
}
