package cli

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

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

// duration is a flag such as "30s", which cannot be negative.
type duration time.Duration

func (d *duration) Set(value string) error {
	parsed, err := time.ParseDuration(value)
	if err != nil || parsed < 0 {
		return errors.New("write a duration such as 30s, 5m or 24h")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Type() string { return "duration" }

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
