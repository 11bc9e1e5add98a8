package gitremote

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
)

// mayShareSSH reports whether ssh is an OpenSSH that can share a connection, and whose user
// has said nothing about that.
func (e *Endpoint) mayShareSSH() bool {
	// A master is a daemon. In a container without an init, it would stay as this process's zombie.
	if runtime.GOOS == "windows" || os.Getpid() == 1 {
		return false
	}
	words := sshWords(e.plainSSH())
	if len(words) == 0 || filepath.Base(words[0]) != "ssh" || e.sshVariant("ssh") != "ssh" {
		return false
	}
	if slices.ContainsFunc(words, func(word string) bool {
		return namesSharing(strings.TrimPrefix(word, "-o")) || word == "-M" || strings.HasPrefix(word, "-S")
	}) {
		return false
	}
	home := e.env.Home()
	if account, err := user.Current(); err == nil {
		home = account.HomeDir // ssh does not go by $HOME
	}
	own := sshFiles{home: home, dir: filepath.Join(home, ".ssh")}
	for i, word := range words {
		if file, isFlag := strings.CutPrefix(word, "-F"); isFlag {
			file = cmp.Or(file, words[min(i+1, len(words)-1)])
			return file == "none" || own.exists(file) && !own.mentionSharing(file, 0)
		}
	}
	system := sshFiles{home: home, dir: "/etc/ssh"}
	return !own.mentionSharing("config", 0) && !system.mentionSharing("ssh_config", 0)
}

// plainSSH is the user's ssh, as a command for the shell.
func (e *Endpoint) plainSSH() string { return cmp.Or(e.sshCommand(), e.env.Get("GIT_SSH"), "ssh") }

func sshWords(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"'", r) })
}

func namesSharing(keyword string) bool {
	return slices.Contains([]string{"controlmaster", "controlpath", "controlpersist"}, strings.ToLower(keyword))
}

// sshFiles are searched as text, since `ssh -G` would cost every start a process.
// So a setting for any host counts for all.
type sshFiles struct {
	home string
	dir  string // of relative names
}

func (f sshFiles) matching(pattern string) []string {
	if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
		pattern = filepath.Join(f.home, rest)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(f.dir, pattern)
	}
	names, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	return names
}

// exists is false for a name that is relative to ssh's working directory, or that only a shell can read.
func (f sshFiles) exists(name string) bool {
	return (filepath.IsAbs(name) || strings.HasPrefix(name, "~/")) && len(f.matching(name)) > 0
}

func (f sshFiles) mentionSharing(pattern string, depth int) bool {
	const maxDepth = 16 // ssh's own
	if depth > maxDepth {
		return true
	}
	included := func(pattern string) bool { return f.mentionSharing(pattern, depth+1) }
	for _, name := range f.matching(pattern) {
		for line := range strings.Lines(gitconfig.ReadFile(name)) {
			switch words := sshWords(line); {
			case len(words) == 0:
			case namesSharing(words[0]):
				return true
			case strings.EqualFold(words[0], "include") && slices.ContainsFunc(words[1:], included):
				return true
			}
		}
	}
	return false
}
