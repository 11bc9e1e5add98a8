//go:build unix

package proc

import (
	"bufio"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDescendantsEndWithTheContext(t *testing.T) {
	for script, want := range map[string]string{
		"trap 'echo cleaned; exit' TERM; echo up; sleep 600 & wait": "cleaned\n",
		"(trap '' TERM; echo up; sleep 600) & wait":                 "",
	} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cmd := Shell(ctx, script)
		cmd.Stdout = writer
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		writer.Close()
		output := bufio.NewReader(reader)
		_, _ = output.ReadString('\n')
		cancel()
		_ = cmd.Wait()
		// The pipe is at its end only once every descendant is gone.
		_ = reader.SetReadDeadline(time.Now().Add(10 * time.Second))
		if rest, err := io.ReadAll(output); err != nil || string(rest) != want {
			t.Errorf("%s: got %q, %v, want %q", script, rest, err, want)
		}
		reader.Close()
	}
}

func TestWithoutSecrets(t *testing.T) {
	got := WithoutSecrets([]string{
		"PATH=/bin", "SKILLDRIVER_GIT_TOKEN=x", "SKILLDRIVER_WEBHOOK_SECRET=x", "SKILLDRIVER_REPO=https://u:x@h/a/b",
		"SKILLDRIVER_SKILLS_DIR=/s",
	})
	if want := []string{"PATH=/bin", "SKILLDRIVER_SKILLS_DIR=/s"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	var tail Tail
	for _, piece := range []string{"first", strings.Repeat("x", 2*tailBytes), "last\n"} {
		_, _ = io.WriteString(&tail, piece)
	}
	if want := strings.Repeat("x", tailBytes-5) + "last"; tail.String() != want {
		t.Errorf("got %q", tail.String())
	}
}
