//go:build linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// A disk is a small file system in memory.
type disk struct {
	t   *testing.T
	dir string
}

const roomy = "size=64m,nr_inodes=100000"

func mountDisk(t *testing.T) disk {
	d := disk{t, t.TempDir()}
	if err := syscall.Mount("tmpfs", d.dir, "tmpfs", 0, roomy); err != nil {
		t.Skip("a full disk needs the right to mount a tmpfs: ", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	return d
}

func (d disk) remount(flags uintptr, options string) {
	d.t.Helper()
	must(d.t, syscall.Mount("tmpfs", d.dir, "tmpfs", syscall.MS_REMOUNT|flags, options))
}

// squeeze calls do with less room than it needs, then with a random amount
// more, so that a different write fails each time. Either bytes or files run
// out. After each it makes room and calls then.
func (d disk) squeeze(bytes, files int, do, then func()) {
	dice := dice(d.t)
	for round := range rounds(2, 24) {
		var used syscall.Statfs_t
		must(d.t, syscall.Statfs(d.dir, &used))
		share := float64(min(round, 1)) * dice.Float64() // at first, none
		room := fmt.Sprintf("size=%d", max(1, int(used.Blocks-used.Bfree)*int(used.Bsize)+int(share*float64(bytes))))
		if round%4 == 2 {
			room = fmt.Sprintf("nr_inodes=%d", int(used.Files-used.Ffree)+int(share*float64(files)))
		}
		d.remount(0, room)
		do()
		d.remount(0, roomy)
		then()
	}
}

func TestFullCache(t *testing.T) {
	w := newWorld(t)
	d := mountDisk(t)
	w.cache = d.dir
	d.squeeze(600<<10, 120, func() {
		had := w.latest
		next := w.publish(fetched, cloned, synced)
		got := w.inNewWorkDir().serves(allFlags).has(fetched, next).has(cloned, next).has(synced, had, next)
		if got.editions[synced] != next {
			got.reports("sync_failed")
		}
	}, func() {
		w.inNewWorkDir().recovers(allFlags, w.latest, fetched, cloned, synced)
		holdsOnly(t, w.temp)
	})
}

func TestFullWorkDir(t *testing.T) {
	w := newWorld(t)
	d := mountDisk(t)
	w.work = d.dir
	d.squeeze(600<<10, 120, func() {
		next := w.publish(cloned)
		if ok, output := w.try("list" + cloneFlags); ok {
			w.checkoutIs(next)
		} else {
			if !regexp.MustCompile(`clone_failed: .*([nN]o space left|diskspace)`).MatchString(output) {
				t.Errorf("the error does not name the cause: %s", output)
			}
			holdsOnly(t, w.work)
		}
	}, func() {
		w.recovers(cloneFlags, w.latest, cloned)
		must(t, os.RemoveAll(filepath.Join(w.work, "cloned")))
	})
}

func TestFullDiskUnderTheLockFile(t *testing.T) {
	const locked = fetchFlags + " --lock skilldriver.lock"
	w := newWorld(t)
	d := mountDisk(t)
	w.work = d.dir
	had := w.publish(fetched)
	w.run("lock" + locked)
	next := w.publish(fetched)
	d.remount(0, "size=4k")
	w.refuses("lock --update"+locked, "no space left")
	holdsOnly(t, w.work, "skilldriver.lock")
	w.recovers(locked, had, fetched)
	d.remount(0, roomy)
	w.run("lock --update" + locked)
	w.recovers(locked, next, fetched)
}

func TestFullDiskUnderTheRegistry(t *testing.T) {
	w := newWorld(t)
	d := mountDisk(t)
	s := newSite(w, filepath.Join(d.dir, "registry.db"))
	had := s.holds(s.latest)
	d.squeeze(200<<10, 2, func() {
		if ok, _ := s.try(s.nextImport()); ok {
			had = s.latest
		}
		s.holds(had)
	}, func() {
		s.run(s.nextImport())
		had = s.holds(s.latest)
	})
}

// readOnlyDir returns a directory and a function that makes it read-only.
func readOnlyDir(t *testing.T) (string, func()) {
	if os.Geteuid() == 0 { // whom no permission stops
		d := mountDisk(t)
		return d.dir, func() { d.remount(syscall.MS_RDONLY, roomy) }
	}
	dir := t.TempDir()
	chmod := func(mode string) { must(t, exec.Command("chmod", "-R", mode, dir).Run()) }
	t.Cleanup(func() { chmod("u+w") })
	return dir, func() { chmod("a-w") }
}

func TestReadOnlyCache(t *testing.T) {
	w := newWorld(t)
	var freeze func()
	w.cache, freeze = readOnlyDir(t)
	had := w.publish(fetched, cloned, synced)
	w.recovers(allFlags, had, fetched, cloned, synced)
	freeze()
	w.inNewWorkDir().serves(allFlags+" --offline").has(fetched, had).has(cloned, had).has(synced, had)
	next := w.publish(fetched, cloned, synced)
	w.inNewWorkDir().serves(allFlags).has(fetched, next).has(cloned, next).has(synced, next)
	holdsOnly(t, w.temp)
}

func TestMissingCache(t *testing.T) {
	w := newWorld(t)
	only := w.publish(fetched, cloned, synced)
	w.write(gittest.Files{"file": ""})
	w.cache = filepath.Join(w.work, "file", "cannot", "be", "made")
	w.inNewWorkDir().serves(allFlags).has(fetched, only).has(cloned, only).has(synced, only)
	holdsOnly(t, w.temp)

	w.cache = filepath.Join(w.home, "not", "made", "yet")
	for range 2 {
		w.inNewWorkDir().recovers(allFlags, only, fetched, cloned, synced)
		must(t, exec.Command("chmod", "-R", "u+w", w.cache).Run())
		must(t, os.RemoveAll(w.cache))
	}
}
