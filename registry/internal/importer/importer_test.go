package importer

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// The limits that the manual states.
const (
	maxEntries        = 50_000
	maxUnpackedBytes  = 256 << 20
	maxDepth          = 2 * skillfs.MaxDepth
	maxNodes          = 4 * maxEntries
	maxDirectoryBytes = 16 << 20
	maxStreamBytes    = maxUnpackedBytes + maxEntries*2048
)

const skillText = "---\nname: fig\ndescription: Figs\n---\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An entry is written "name", "name*" if executable, "name/" for a folder, "name|" for a pipe,
// "name -> target" for a link, and "name = text" for a file with other text than its name.
func parseEntry(spec string) (name, text string, mode fs.FileMode) {
	if name, target, ok := strings.Cut(spec, " -> "); ok {
		return name, target, fs.ModeSymlink | 0o777
	}
	if name, text, ok := strings.Cut(spec, " = "); ok {
		return name, text, 0o644
	}
	switch last := len(spec) - 1; spec[last] {
	case '*':
		return spec[:last], spec[:last], 0o755
	case '|':
		return spec[:last], "", fs.ModeNamedPipe
	case '/':
		return spec, "", fs.ModeDir | 0o755
	}
	return spec, spec, 0o644
}

func zipOf(entries ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, spec := range entries {
		name, text, mode := parseEntry(spec)
		header := &zip.FileHeader{Name: name}
		header.SetMode(mode)
		must(io.WriteString(must(archive.CreateHeader(header)), text))
	}
	must(0, archive.Close())
	return out.Bytes()
}

func tarOf(entries ...string) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, spec := range entries {
		name, text, mode := parseEntry(spec)
		header := &tar.Header{Name: name, Mode: int64(mode.Perm()), Size: int64(len(text))}
		switch mode.Type() {
		case fs.ModeSymlink:
			header.Typeflag, header.Linkname, header.Size, text = tar.TypeSymlink, text, 0, ""
			if target, hard := strings.CutPrefix(header.Linkname, "hard:"); hard {
				header.Typeflag, header.Linkname = tar.TypeLink, target
			}
		case fs.ModeNamedPipe:
			header.Typeflag = tar.TypeFifo
		}
		must(0, archive.WriteHeader(header))
		must(io.WriteString(archive, text))
	}
	must(0, archive.Close())
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func read(data []byte) (*Skill, error) {
	unpacked, err := tempfile.New()
	if err != nil {
		return nil, err
	}
	defer unpacked.Close()
	upload := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	skill, err := Read(context.Background(), upload, unpacked, "upload", "fig")
	if err != nil {
		return nil, err
	}
	for i, f := range skill.Files { // so that they outlive unpacked
		skill.Files[i].Open = store.TextFile(f.Path, textOf(f)).Open
	}
	return skill, nil
}

func textOf(f store.File) string {
	content, err := f.Open()
	if err != nil {
		return err.Error()
	}
	defer content.Close()
	text, _ := io.ReadAll(content)
	return string(text)
}

// outcome lists each file as path=text, then the count of warnings; or gives the error's code.
func outcome(data []byte) string {
	skill, err := read(data)
	if err != nil {
		return string(skills.CodeOf(err))
	}
	var parts []string
	for _, f := range skill.Files {
		if f.Executable {
			f.Path += "*"
		}
		parts = append(parts, f.Path+"="+textOf(f))
	}
	slices.Sort(parts)
	return strings.Join(parts, " ") + strings.Repeat(" !", len(skill.Warnings))
}

var layouts = []struct {
	name    string
	entries []string
	want    string
}{
	{"flat", []string{"./", "./SKILL.md", "./go.sh*"}, "SKILL.md=./SKILL.md go.sh*=./go.sh"},
	{"Finder", []string{"fig/", "fig/SKILL.md", "fig/.DS_Store", "__MACOSX/fig/._SKILL.md", "fig/._SKILL.md"}, "SKILL.md=fig/SKILL.md"},
	{"decomposed accents", []string{"SKILL.md", "e\u0301 = x"}, "SKILL.md=SKILL.md é=x"},
	{"Windows", []string{`a\`, `a\skill.md = s`, `a\refs\r.md = r`, `a\Thumbs.db`, `a\desktop.ini`}, "SKILL.md=s refs/r.md=r"},
	{"a repo around it", []string{"kit-main/README.md", "kit-main/.agents/skills/x/SKILL.md = s", "kit-main/.agents/skills/xy/a"}, "SKILL.md=s"},
	{"a checkout", []string{"SKILL.md = s", ".git/config", "sub/.GIT/hooks/x"}, "SKILL.md=s"},
	{"a skill inside it", []string{"a/b/SKILL.md = in", "a/SKILL.md = out"}, "SKILL.md=out b/SKILL.md=in"},
	{"several, one named like the target", []string{"r/elm/SKILL.md", "r/fig/SKILL.md"}, "SKILL.md=r/fig/SKILL.md"},
	{"several", []string{"r/elm/SKILL.md", "r/oak/SKILL.md"}, "invalid_archive"},
	{"one, and a link to it", []string{".claude/x/SKILL.md -> ../../x/SKILL.md", "x/SKILL.md"}, "SKILL.md=x/SKILL.md"},
	{"none", []string{"README.md"}, "invalid_archive"},
	{"links to files", []string{"a/SKILL.md -> ../doc.md", "a/go -> mid", "a/mid -> ../go.sh", "doc.md", "go.sh*"}, "SKILL.md=doc.md go*=go.sh mid*=go.sh"},
	{"links to nothing", []string{"SKILL.md = s", "a -> b", "b -> a", "c -> .git/config", ".git/config", "pipe|"}, "SKILL.md=s ! ! ! !"},
	{"an LFS pointer", []string{"SKILL.md = s", "big = version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"}, "SKILL.md=s !"},
	{"secrets", []string{"SKILL.md = s", ".env", "keys/id_rsa", ".env.example = e"}, ".env.example=e SKILL.md=s ! !"},
	{"a key by its content", []string{"SKILL.md = s", "deploy.pem = -----BEGIN PRIVATE KEY-----\nAAAA"}, "SKILL.md=s !"},
	{"ignored files", []string{"a/SKILL.md = s", ".gitignore = *.log", "a/x.log", "a/empty/"}, "SKILL.md=s !"},
	{"dependencies", []string{"SKILL.md = s", "node_modules/a/x.js", "node_modules/b/y.js"}, "SKILL.md=s !"},
	{"a link to a folder", []string{"a/SKILL.md = s", "a/lib -> ../shared", "shared/x = x"}, "SKILL.md=s lib/x=x"},
	{"names that differ in case", []string{"SKILL.md", "a", "A"}, "invalid_skill"},
	{"a name twice", []string{"SKILL.md", "a", "a"}, "invalid_skill"},
	{"a file below a link", []string{"SKILL.md", "b/", "a -> b", "a/x"}, "invalid_skill"},
	{"a parent", []string{"SKILL.md", "../x"}, "invalid_archive"},
	{"a parent in the middle", []string{"a/SKILL.md", "a/../x"}, "invalid_archive"},
	{"a parent with backslashes", []string{"SKILL.md", `..\x`}, "invalid_archive"},
	{"a parent as a folder", []string{"SKILL.md", "../x/"}, "invalid_archive"},
	{"an absolute name", []string{"SKILL.md", "/x"}, "invalid_archive"},
	{"a drive", []string{"SKILL.md", `C:\x`}, "invalid_archive"},
	{"a link out", []string{"a/SKILL.md", "a/x -> ../../y"}, "invalid_archive"},
	{"an absolute link", []string{"SKILL.md", "x -> /y"}, "invalid_archive"},
}

func TestLayouts(t *testing.T) {
	t.Parallel()
	for _, c := range layouts {
		plain := tarOf(c.entries...)
		for format, data := range map[string][]byte{
			"zip": zipOf(c.entries...), "tar": plain, "tar.gz": gzipped(plain),
			"padded tar.gz": append(gzipped(plain), make([]byte, 600)...), "tar.gz in two members": append(gzipped(plain[:700]), gzipped(plain[700:])...),
		} {
			if got := outcome(data); got != c.want {
				t.Errorf("%s as %s: %q, want %q", c.name, format, got, c.want)
			}
		}
	}
}

func TestFormatDetails(t *testing.T) {
	t.Parallel()
	flip := func(data []byte, at int) []byte { data[at] ^= 1; return data }
	stored, zipped := zipOf("SKILL.md = some text"), gzipped(tarOf("SKILL.md"))
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"a hard link":        {tarOf("a/SKILL.md = s", "a/x*", "a/y -> hard:a/x"), "SKILL.md=s x*=a/x y*=a/x"},
		"a hard link out":    {tarOf("SKILL.md", "y -> hard:../x"), "invalid_archive"},
		"code page 437":      {zipOf("SKILL.md = s", "caf\x82 = x"), "SKILL.md=s café=x"},
		"a wrong zip sum":    {flip(slices.Clone(stored), bytes.Index(stored, []byte("some text"))), "invalid_archive"},
		"a password":         {flip(slices.Clone(stored), bytes.Index(stored, []byte("PK\x01\x02"))+8), "invalid_archive"},
		"a wrong gzip sum":   {flip(slices.Clone(zipped), len(zipped)-6), "invalid_archive"},
		"a cut tar.gz":       {zipped[:len(zipped)-4], "invalid_archive"},
		"gzip without a tar": {gzipped([]byte(skillText)), "invalid_archive"},
		"an empty zip":       {zipOf(), "invalid_archive"},
		"a lone SKILL.md":    {[]byte(skillText), "SKILL.md=" + skillText},
		"some other text":    {[]byte("404: Not Found"), "invalid_archive"},
	} {
		if got := outcome(c.data); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatGitArchiveMakes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	git := func(args ...string) []byte {
		cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Dir, cmd.Env = dir, gittest.Environ("HOME="+dir)
		return must(cmd.Output())
	}
	must(0, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte("s"), 0o644))
	must(0, os.WriteFile(filepath.Join(dir, "go.sh"), []byte("g"), 0o755))
	git("init")
	git("add", ".")
	git("update-index", "--chmod=+x", "go.sh")
	git("commit", "-m", "first")
	for _, format := range []string{"zip", "tar.gz"} {
		if got := outcome(git("archive", "--format="+format, "--prefix=kit-main/", "HEAD")); got != "SKILL.md=s go.sh*=g" {
			t.Errorf("%s: %q", format, got)
		}
	}
}

// declaring returns a zip whose second entry claims a size that its few bytes do not have.
func declaring(name string, size uint64) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	must(archive.Create("fig/SKILL.md"))
	must(io.WriteString(must(archive.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: 9, UncompressedSize64: size})), "123456789"))
	must(0, archive.Close())
	return out.Bytes()
}

func TestLimits(t *testing.T) {
	t.Parallel()
	many := func(count int, pattern string) []string {
		entries := []string{"fig/SKILL.md"}
		for i := 1; i < count; i++ {
			entries = append(entries, fmt.Sprintf(pattern, i))
		}
		return entries
	}
	if skill, err := read(zipOf(many(feed.MaxSkillFiles, "fig/%d")...)); err != nil || len(skill.Files) != feed.MaxSkillFiles {
		t.Errorf("as many files as allowed: %v", err)
	}
	for name, data := range map[string][]byte{
		"files in the skill":       zipOf(many(feed.MaxSkillFiles+1, "fig/%d")...),
		"levels":                   zipOf("SKILL.md", strings.Repeat("d/", maxDepth+1)+"x"),
		"implied directories":      zipOf(many(maxNodes/100+2, "%d"+strings.Repeat("/d", 100))...),
		"entries":                  zipOf(many(maxEntries+1, "%d/")...),
		"the zip's directory":      zipOf(many(maxDirectoryBytes/60_000+2, strings.Repeat("n", 60_000)+"%d/")...),
		"bytes in the skill":       declaring("fig/big", feed.MaxSkillBytes+1),
		"bytes beside the skill":   declaring("big", maxUnpackedBytes+1),
		"a size that overflows":    declaring("big", 1<<63),
		"bytes through links":      zipOf(append(many(66, "fig/%d -> ../big"), "big = "+strings.Repeat("x", 1<<20))...),
		"bytes after the tar ends": append(gzipped(tarOf("SKILL.md")), bytes.Repeat(gzipped(make([]byte, 1<<20)), maxStreamBytes>>20+1)...),
	} {
		if got := outcome(data); got != "too_large" {
			t.Errorf("too many %s: %.80q", name, got)
		}
	}
	if got := outcome(declaring("fig/liar", 3)); got != "invalid_archive" {
		t.Errorf("an entry that is longer than it says: %q", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(skillText))
	for _, c := range layouts {
		f.Add(zipOf(c.entries...))
		f.Add(tarOf(c.entries...))
	}
	f.Add(gzipped(tarOf("fig/SKILL.md = "+skillText, "fig/SKILL.flow.yaml = steps: [{tool_name: a}]")))
	f.Fuzz(func(t *testing.T, data []byte) {
		skill, err := read(data)
		if err == nil {
			_, err = library.NewContent(skill.Files, "")
		}
		if _, coded := errors.AsType[*skills.Error](err); coded {
			return
		} else if err != nil {
			t.Fatalf("an error without a code: %v", err)
		}
		seen := map[string]bool{}
		for _, file := range skill.Files {
			if !filepath.IsLocal(file.Path) || strings.Contains(file.Path, `\`) || seen[file.Path] || slices.Contains(strings.Split(file.Path, "/"), ".git") {
				t.Fatalf("the path %q was accepted", file.Path)
			}
			seen[file.Path] = true
		}
		if !seen[skills.MainFile] {
			t.Fatal("a skill without SKILL.md was accepted")
		}
	})
}
