package gitwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Pull asks for exactly one pack. Unlike the other fetches, it never settles for a larger one.
type Pull struct {
	Wants []Hash
	// Haves are commits that the caller has, with their history.
	Haves []Hash
	// Depth, unless 0, is how many commits of history each want brings.
	Depth int
	// Filter, such as "tree:0", says what to leave out.
	Filter string
}

// Pull gives sink a pack that needs no other to be read. It returns the commits
// whose parents were left out. The error is [errors.ErrUnsupported] if the host
// lacks version 2 of the protocol, or something else that the pull needs.
func (r *Remote) Pull(ctx context.Context, pull Pull, sink PackSink) (shallow []string, err error) {
	if max(len(pull.Wants), len(pull.Haves)) > maxWants {
		return nil, fmt.Errorf("%w: more than %d objects in one request", errors.ErrUnsupported, maxWants)
	}
	errNoParts := fmt.Errorf("%w: the host cannot send a part of a repository", errors.ErrUnsupported)
	if r.host == nil && r.endpoint.Habits().Version0 {
		return nil, errNoParts // the request for the refs has just found that out
	}
	err = r.do(ctx, func(host *advertisement) error {
		lacksDepth := pull.Depth > 0 && !host.has("shallow")
		lacksFilter := pull.Filter != "" && !host.filters()
		if !host.version2 || lacksDepth || lacksFilter {
			return errNoParts
		}
		return r.exchange(ctx, host, host.command("fetch", pull.arguments()), func(in *bufio.Reader) (err error) {
			if shallow, err = readShallowInfo(in); err != nil {
				return err
			}
			return host.readPackResponse(ctx, in, sink)
		})
	})
	return shallow, err
}

func (p Pull) arguments() (lines []string) {
	for _, id := range p.Wants {
		lines = append(lines, "want "+id.String())
	}
	for _, id := range p.Haves {
		lines = append(lines, "have "+id.String())
	}
	if p.Depth > 0 {
		lines = append(lines, "deepen "+strconv.Itoa(p.Depth))
	}
	if p.Filter != "" {
		lines = append(lines, "filter "+p.Filter)
	}
	return append(lines, "ofs-delta", "no-progress", "done")
}

// readShallowInfo reads that section, if the answer starts with it.
func readShallowInfo(in *bufio.Reader) (shallow []string, err error) {
	const title = "shallow-info"
	// Any answer that has a pack is at least this long.
	if head, _ := in.Peek(len(delimiter) + len(title)); !strings.HasSuffix(string(head), title) {
		return nil, nil
	}
	err = newLineReader(in).section(func(line string) error {
		text, isShallow := strings.CutPrefix(line, "shallow ")
		if id, ok := ParseHash(text); ok && isShallow {
			shallow = append(shallow, id.String())
		}
		return nil
	})
	return shallow, err
}

// ReadPack adds the objects of a pack to the store. It is a [PackSink].
func (s *Store) ReadPack(ctx context.Context, pack io.Reader) error { return s.readPack(ctx, pack) }
