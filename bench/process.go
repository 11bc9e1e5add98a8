package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/proc"
)

// usage is when a contender started and ended, and its peak memory.
type usage struct {
	start, end time.Time
	peak       int64
}

func (u usage) sample() measure.Sample {
	return measure.Sample{Time: u.end.Sub(u.start), Peak: u.peak}
}

// child is a command under the meter program.
type child struct {
	*exec.Cmd
	usageFile string
	log       *childLog
}

func (l *lab) child(dir string, args ...string) *child {
	c := &child{usageFile: l.newPath(), log: &childLog{url: make(chan string, 1)}}
	c.Cmd = proc.Command(l.ctx, l.program("meter"), append([]string{c.usageFile}, args...)...)
	c.Dir, c.Env, c.Stderr = dir, os.Environ(), c.log
	return c
}

// usage takes the result of Wait.
func (c *child) usage(waited error) (usage, error) {
	if waited != nil {
		return usage{}, fmt.Errorf("%s: %w: %s", filepath.Base(c.Args[2]), waited, c.log.tail.String())
	}
	data, err := os.ReadFile(c.usageFile)
	if err != nil {
		return usage{}, err
	}
	var start, end, peak int64
	_, err = fmt.Sscan(string(data), &start, &end, &peak)
	return usage{time.Unix(0, start), time.Unix(0, end), peak}, err
}

// exec runs a command to its end, and returns its standard output.
func (l *lab) exec(dir string, args ...string) (string, usage, error) {
	c := l.child(dir, args...)
	var out strings.Builder
	c.Stdout = &out
	used, err := c.usage(c.Run())
	return out.String(), used, err
}

// prints is a contender that runs a command, whose output must contain want.
func (l *lab) prints(name, want, dir string, args ...string) *measure.Row {
	return &measure.Row{Name: name, Run: func(int) (measure.Sample, error) {
		out, used, err := l.exec(dir, args...)
		if err == nil {
			err = contains(out, want)
		}
		return used.sample(), err
	}}
}

func contains(text, want string) error {
	if !strings.Contains(text, want) {
		return fmt.Errorf("the answer lacks %.80q: %.300q", want, text)
	}
	return nil
}

// webServer is a child that serves HTTP on loopback.
type webServer struct {
	*child
	url   string
	ended chan error
}

// listen starts a server, and learns its address from its standard error.
func (l *lab) listen(args ...string) (*webServer, error) {
	s := &webServer{child: l.child(l.dir, args...), ended: make(chan error, 1)}
	go func() { s.ended <- s.Run() }()
	select {
	case s.url = <-s.log.url:
		return s, nil
	case err := <-s.ended:
		_, err = s.usage(errors.Join(err, errors.New("it ended before it served")))
		return nil, err
	}
}

func (s *webServer) stop() (usage, error) {
	_ = s.Process.Signal(os.Interrupt) // if it has ended, Wait says why
	return s.usage(<-s.ended)
}

var loopbackURL = regexp.MustCompile(`(?:Serving|listening).*(http://127\.0\.0\.1:\d+)`)

// childLog keeps the end of a child's standard error, and sends the first
// address that it announces.
type childLog struct {
	tail  proc.Tail
	url   chan string
	found bool
}

func (c *childLog) Write(p []byte) (int, error) {
	if !c.found {
		if match := loopbackURL.FindSubmatch(p); match != nil {
			c.found = true
			c.url <- string(match[1])
		}
	}
	return c.tail.Write(p)
}
