package gitwire

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/tempdir"
)

// A copyLink is for a version 0 host to which only the system's git can log in. That git lends its
// client only for version 2. So it fetches what is wanted into a temporary repository, which answers.
type copyLink struct {
	endpoint *gitremote.Endpoint
	refs     Refs
}

func (l *copyLink) advertisement(ctx context.Context, read bodyReader) error {
	// The root directory is in no repository, whose settings would count.
	listed, err := l.endpoint.Git(ctx, gitremote.Call{
		Dir: string(os.PathSeparator), Args: []string{"ls-remote", "--", l.endpoint.URL},
	})
	if err != nil {
		return err
	}
	var answer message
	features := "\x00side-band-64k ofs-delta no-progress shallow"
	l.refs = nil
	for line := range strings.Lines(listed) {
		line = strings.Replace(strings.TrimSpace(line), "\t", " ", 1)
		if l.refs.addLine(line) == nil {
			answer.lines(line + features)
			features = ""
		}
	}
	answer.flush()
	return read(&answer)
}

func (l *copyLink) exchange(ctx context.Context, _ bool, request []byte, read bodyReader) error {
	dir, err := tempdir.Make()
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := l.copy(ctx, dir.Path(), request); err != nil {
		return err
	}
	answer, out := io.Pipe()
	var serving sync.WaitGroup
	defer serving.Wait()
	defer answer.Close()
	serving.Go(func() {
		_, err := l.endpoint.Git(ctx, gitremote.Call{
			Dir: dir.Path(), Stdin: bytes.NewReader(request), Stdout: out,
			Args: []string{"-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--stateless-rpc", "."},
			Env:  []string{"GIT_PROTOCOL=version=0"},
		})
		out.CloseWithError(err)
	})
	return read(answer)
}

// copy makes dir a repository that has what the request wants.
func (l *copyLink) copy(ctx context.Context, dir string, request []byte) error {
	args := strings.Fields("--git-dir=. -c gc.auto=0 -c maintenance.auto=false fetch --quiet --no-tags --stdin")
	var wants strings.Builder
	err := newLineReader(bufio.NewReader(bytes.NewReader(request))).section(func(line string) error {
		words := strings.Fields(line)
		if words[0] == "deepen" {
			args = append(args, "--depth="+words[1])
			return nil
		}
		id, _ := ParseHash(words[1])
		if i := slices.IndexFunc(l.refs, func(ref *Ref) bool { return ref.Commit == id }); i >= 0 {
			id = l.refs[i].Object // git asks for a tag, but not for the commit behind it
		}
		wants.WriteString(id.String() + "\n")
		return nil
	})
	if err != nil {
		return err
	}
	create := gitremote.Call{Dir: dir, Args: []string{"init", "--quiet", "--bare", "--template="}}
	if _, err := l.endpoint.Git(ctx, create); err != nil {
		return err
	}
	defer keepAlive(ctx)()
	args = append(args, "--", l.endpoint.URL)
	_, err = l.endpoint.Git(ctx, gitremote.Call{Dir: dir, Args: args, Stdin: strings.NewReader(wants.String())})
	return err
}

// keepAlive leaves it to git's own limit to find that the host is silent.
func keepAlive(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for ctx.Err() == nil {
			gitremote.RestartTimeout(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	}()
	return stop
}

func (l *copyLink) hangUp() {}
