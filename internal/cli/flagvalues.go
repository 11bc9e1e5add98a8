package cli

import (
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
)

// pathValue is a flag that names a file or directory.
type pathValue string

func (p *pathValue) Set(value string) error { *p = pathValue(expandHome(value)); return nil }
func (p *pathValue) String() string         { return string(*p) }
func (p *pathValue) Type() string           { return "path" }

// pathList is a repeatable pathValue.
type pathList []string

func (p *pathList) Set(value string) error { *p = append(*p, expandHome(value)); return nil }
func (p *pathList) String() string         { return strings.Join(*p, ", ") }
func (p *pathList) Type() string           { return "pathArray" }

// expandHome does for "~/" what a shell would: MCP clients and configuration
// files pass arguments without one.
func expandHome(name string) string {
	home, err := os.UserHomeDir()
	if err != nil || name != "~" && !strings.HasPrefix(filepath.ToSlash(name), "~/") {
		return name
	}
	return filepath.Join(home, name[1:])
}

// byteSize is a flag such as "500MB" or "2 GiB".
type byteSize int64

func (b *byteSize) Set(value string) error {
	size, err := humanize.ParseBytes(value)
	*b = byteSize(min(size, math.MaxInt64))
	return err
}

func (b *byteSize) String() string {
	if *b == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*b))
}

func (b *byteSize) Type() string { return "size" }
