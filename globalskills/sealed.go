package globalskills

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// cacheFormat is part of every cache key and seal. It must change with the
// stored formats, and whenever a spec would select other files than before.
const cacheFormat = "2"

var errDamaged = errors.New("the cache entry is damaged")

// seal encodes a value for the cache behind a checksum that ties it to its key,
// so that an edited, truncated or misplaced file is noticed.
func seal[T any](key string, value T) ([]byte, error) {
	body, err := json.Marshal(value)
	return append(sealLine(key, body), body...), err
}

func unseal[T any](key string, data []byte) (value T, err error) {
	_, body, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.HasPrefix(data, sealLine(key, body)) {
		return value, errDamaged
	}
	return value, json.Unmarshal(body, &value)
}

func sealLine(key string, body []byte) []byte {
	sum := sha256.New()
	sum.Write([]byte(key + "\x00"))
	sum.Write(body)
	return fmt.Appendf(nil, "skilldriver %s %x\n", cacheFormat, sum.Sum(nil))
}
