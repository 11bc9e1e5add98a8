package cache

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

const churnVariable = "CACHE_TEST_CHURN"

func TestMain(m *testing.M) {
	if path := os.Getenv(churnVariable); path != "" {
		fmt.Println("ready")
		for i := 0; ; i++ {
			if err := churn(Open(path), i); err != nil {
				fmt.Fprintln(os.Stderr, err)
				os.Exit(1)
			}
		}
	}
	os.Exit(m.Run())
}

// churn opens an entry of several files, prunes, and checks that the entry is whole.
func churn(d *Dir, round int) error {
	ctx, key := context.Background(), strconv.Itoa(round%3)
	each := func(dir string, f func(path string) error) (err error) {
		for i := range 5 {
			err = errors.Join(err, f(filepath.Join(dir, strconv.Itoa(i))))
		}
		return err
	}
	e, err := d.Fill(ctx, Skills, key, func(dir string) error {
		return each(dir, func(path string) error { return os.WriteFile(path, []byte(key), 0o444) })
	})
	if err != nil {
		return err
	}
	run, runErr := d.Temp(ctx)
	_, pruneErr := d.Prune(ctx, Policy{All: true})
	_, infoErr := d.Info(ctx)
	wholeErr := each(e.Path(), func(path string) error {
		if data, err := os.ReadFile(path); string(data) != key {
			return fmt.Errorf("an open entry holds %q: %w", data, err)
		}
		return nil
	})
	return errors.Join(e.Uncached(), runErr, pruneErr, infoErr, wholeErr, d.WriteRecord("r", []byte(key)), run.Close(), e.Close())
}

// TestKilledAtAnyMoment has 32 processes, eight at a time, fill, read and prune
// one cache until each is killed.
func TestKilledAtAnyMoment(t *testing.T) {
	d := Open(t.TempDir())
	var wg sync.WaitGroup
	for lane := range uint64(8) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, lane))
			for range 4 {
				if err := churnFor(d, time.Duration(random.IntN(100))*time.Millisecond); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	for round := range 3 {
		must(t, churn(d, round))
	}
	_, err := d.Prune(t.Context(), Policy{All: true})
	must(t, err)
	if info, err := d.Info(t.Context()); err != nil || info.Usage != (Usage{}) {
		t.Errorf("after the last prune: %+v, %v", info, err)
	}
}

func churnFor(d *Dir, life time.Duration) error {
	var stderr bytes.Buffer
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), churnVariable+"="+d.Path())
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_, err = bufio.NewReader(stdout).ReadString('\n')
	time.AfterFunc(life, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait()
	if stderr.Len() > 0 {
		return errors.New(stderr.String())
	}
	return err
}
