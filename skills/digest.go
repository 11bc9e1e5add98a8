package skills

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"sync"
)

// Digest identifies a skill's whole content as "sha256:" and a hex sum. The
// sum covers one record for each file, in path order: the SHA-256 of its bytes
// in hex, a space, "x" if it is executable or else "-", a space, its path and
// a NUL.
func Digest(ctx context.Context, content Content) (string, error) {
	files, err := content.Files(ctx)
	if err != nil {
		return "", err
	}
	whole := sha256.New()
	for _, file := range files {
		sum, err := fileSum(ctx, content, file.Path)
		if err != nil {
			return "", err
		}
		mode := "-"
		if file.Executable {
			mode = "x"
		}
		fmt.Fprintf(whole, "%x %s %s\x00", sum, mode, file.Path)
	}
	return fmt.Sprintf("sha256:%x", whole.Sum(nil)), nil
}

// copyBuffers saves an allocation for each file, which would cost more than hashing a usual one.
var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

type copyBuffer [32 << 10]byte

func fileSum(ctx context.Context, content Content, path string) ([]byte, error) {
	file, err := content.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	_, err = io.CopyBuffer(hash, file, buffer[:])
	return hash.Sum(nil), err
}
