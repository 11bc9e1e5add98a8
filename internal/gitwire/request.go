package gitwire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// A message is a request under construction.
type message struct {
	bytes.Buffer
	err error
}

func (m *message) lines(lines ...string) {
	encoder := pktline.NewEncoder(m)
	for _, line := range lines {
		m.err = errors.Join(m.err, encoder.EncodeString(line+"\n"))
	}
}

func (m *message) flush() { m.Write(pktline.FlushPkt) }

func (a *advertisement) command(name string, arguments []string) *message {
	m := &message{}
	m.lines("command=" + name)
	if a.has("agent") {
		m.lines("agent=" + agent)
	}
	m.WriteString(delimiter)
	m.lines(arguments...)
	m.flush()
	return m
}

// A packRequest names the objects that a pack must hold.
type packRequest struct {
	wants   []Hash
	shallow bool   // leave out the parents of the wanted commits
	filter  string // what else to leave out, where the host can
}

func (a *advertisement) fetchMessage(request packRequest) *message {
	var lines []string
	for _, id := range request.wants {
		lines = append(lines, "want "+id.String())
	}
	if request.shallow && a.has("shallow") {
		lines = append(lines, "deepen 1")
	}
	filtered := request.filter != "" && a.filters()
	if filtered {
		lines = append(lines, "filter "+request.filter)
	}
	if a.version2 {
		return a.command("fetch", append(lines, "ofs-delta", "no-progress", "done"))
	}
	// Some hosts insist on the first two. Neither changes the answer to a request without a have.
	features := []string{
		"multi_ack_detailed", "thin-pack", "side-band-64k", "ofs-delta", "no-progress", "shallow", "filter",
	}
	for _, feature := range features {
		if a.has(feature) && (feature != "filter" || filtered) {
			lines[0] += " " + feature
		}
	}
	m := &message{}
	m.lines(lines...)
	m.flush()
	m.lines("done")
	return m
}

// A PackSink reads one pack. After a failure it may be given the pack again.
type PackSink func(ctx context.Context, pack io.Reader) error

// readPackResponse passes over the sections before the pack, and gives the pack to sink.
func (a *advertisement) readPackResponse(ctx context.Context, in *bufio.Reader, sink PackSink) error {
	lines := newLineReader(in)
	for line := ""; line != "packfile" && line != "NAK"; {
		var err error
		if line, err = lines.next(); err != nil {
			return err
		}
	}
	if !a.version2 && !a.has("side-band-64k") {
		return damaged(sink(ctx, in))
	}
	pack := &untilEOF{reader: sideband.NewDemuxer(sideband.Sideband64k, in)}
	if err := sink(ctx, pack); err != nil {
		return damaged(err)
	}
	// Reading to the closing flush leaves the connection ready for the next request.
	_, err := io.Copy(io.Discard, io.LimitReader(pack, sideband.MaxPackedSize64k))
	return err
}

func damaged(err error) error {
	if err == nil || isLocalFault(err) {
		return err
	}
	return giterr.Transient(fmt.Errorf("the pack is damaged or incomplete: %w", err))
}

// untilEOF ends for good at the first error. A Demuxer would go on to wait for the next response.
type untilEOF struct {
	reader io.Reader
	err    error
}

func (u *untilEOF) Read(p []byte) (n int, err error) {
	if u.err == nil {
		n, u.err = u.reader.Read(p)
	}
	return n, u.err
}
