package skillfs

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/text"
)

var upwardPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\.\./)+[\pL\pN_.%+@~/-]+`)
})

// References returns the paths outside a file's directory that its content names,
// such as ../../shared/rules.md. file and the results are relative to the root.
// The results are sorted, and need not exist. None is above the file or in .git.
//
// The digests in lock files depend on what this finds: see [Options.LockV1].
func References(file, content string) []string {
	dir := path.Dir(file)
	var found []string
	for at := strings.Index(content, "../"); at >= 0; at = strings.Index(content, "../") {
		match := upwardPath().FindString(content[at:])
		content = content[at+max(len(match), len("../")):]
		if plain, err := url.PathUnescape(match); err == nil {
			match = plain
		}
		// A full stop ends the sentence, unless it is part of "..".
		if !strings.HasSuffix(match, "/..") {
			match = strings.TrimRight(match, ".")
		}
		target := path.Join(dir, match)
		if fs.ValidPath(target) && isApart(target, dir) && !InGitDir(target) {
			found = append(found, target)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// isApart reports whether neither path lies within the other.
func isApart(a, b string) bool { return !Within(a, b) && !Within(b, a) }

// InGitDir reports whether a path is, or leads through, .git.
func InGitDir(name string) bool {
	for segment := range strings.SplitSeq(name, "/") {
		if strings.EqualFold(segment, ".git") {
			return true
		}
	}
	return false
}

// outsideFiles gathers what the skill's own Markdown names, and the code that its
// scripts, and the scripts among those files, load. Nothing else is followed.
func (w *walker) outsideFiles(own []File) *group {
	all, seen := &group{}, map[string]bool{}
	addAll := func(file File, targets []string) {
		for _, target := range targets {
			if !seen[target] && isApart(target, w.base) && !w.cancelled() {
				seen[target] = true
				w.addReference(all, file, target)
			}
		}
	}
	if w.options.Inherit {
		// What the skill itself names must not pass for a nested skill's.
		own = slices.Clone(own)
		slices.SortStableFunc(own, func(a, b File) int { return len(a.Owners) - len(b.Owners) })
	}
	for _, file := range own {
		known := len(all.files)
		addAll(file, w.namedBy(file))
		for next := known; next < len(all.files) && !w.options.LockV1; next++ {
			if script := all.files[next]; isScript(script) {
				addAll(script, importsOf(path.Join(w.base, script.Path), w.textOf(script)))
			}
		}
	}
	return all
}

// namedBy returns the paths, from the root, that one of the skill's own files may need.
func (w *walker) namedBy(file File) []string {
	name := Join(w.base, file.Path)
	switch {
	case IsMarkdown(file.Path) && w.options.LockV1:
		return References(name, w.textOf(file))
	case IsMarkdown(file.Path):
		content := w.textOf(file)
		return append(References(name, content), w.anchoredTargets(file, content)...)
	case isScript(file) && !w.options.LockV1:
		return importsOf(name, linesWith("../", w.textOf(file)))
	}
	return nil
}

func linesWith(mark, content string) string {
	var found strings.Builder
	for line := range strings.Lines(content) {
		if strings.Contains(line, mark) {
			found.WriteString(line)
		}
	}
	return found.String()
}

// textOf returns "" for a file that is large, or not there yet: it names nothing yet.
func (w *walker) textOf(file File) string {
	if file.Size > document.MaxSize {
		return ""
	}
	raw, _, _ := readAll(w.openConfined(file.fence(), file.Real))
	content, _ := text.Decode(raw)
	return content
}

// addReference adds all that a file means by target or, past the limits, none of it.
func (w *walker) addReference(all *group, file File, target string) {
	to := w.meaningOf(file, target)
	if errors.Is(to.err, ErrNotFetched) {
		w.pending = true
	}
	// Text often names files that do not exist, or that only its author has.
	if to.err != nil || w.checkTarget(to.realPath, to.mode) != nil {
		return
	}
	name := Relative(target, w.base)
	named := &group{limit: MaxOutsideFiles - len(all.files), size: all.size}
	w.add(named, place{path: name, realPath: to.realPath, owners: w.withOwnersAbove(to.realPath, nil)}, to.mode)
	hadMedia := false
	if !named.tooLarge() {
		hadMedia = to.mode.IsDir() && w.dropMedia(named)
		w.measure(named)
	}
	if named.tooLarge() {
		all.warn(problem.TooLarge, file.Path,
			"%s, which the text names, is left out: a skill may name %d files and %d MiB outside its directory",
			target, MaxOutsideFiles, MaxSize>>20)
		return
	}
	if hadMedia {
		all.warn(problem.TooLarge, file.Path, "of the directory %s, which the text names, "+
			"what may be large media or data is left out; name each such file that the skill needs", target)
	}
	if w.options.Inherit {
		for i := range named.files {
			named.files[i].Owners = withOwners(named.files[i].Owners, file.Owners)
		}
	}
	all.files, all.size = append(all.files, named.files...), named.size
	all.problems = append(all.problems, named.problems...)
}

// meaningOf resolves a path that a file names. Where the file was reached
// through a link, its author counted ".." from its real place, so that comes first.
func (w *walker) meaningOf(file File, target string) (to resolved) {
	seenIn := path.Dir(path.Join(w.base, file.Path))
	written := Relative(target, seenIn)
	fromRealPlace, fromLink := parentOf(file.Real)+"/"+written, w.Root+"/"+seenIn+"/"+written
	for _, name := range []string{fromRealPlace, fromLink, Join(w.Root, target)} {
		to = w.resolve(".", name)
		if to.err == nil || errors.Is(to.err, ErrNotFetched) {
			break
		}
	}
	return to
}

// isHiddenOutside reports whether a place outside the skill is an untracked dot
// file, or lies in a dot directory, where programs keep a user's settings and tokens.
func (w *walker) isHiddenOutside(at place) bool {
	if w.Committed || !IsOutside(at.path) {
		return false
	}
	for name := at.realPath; !Within(w.folder.Dir, name); name = parentOf(name) {
		if strings.HasPrefix(path.Base(name), ".") {
			return !w.tracks(at.realPath)
		}
	}
	return false
}

// isOfAnotherDownload reports whether a file outside the skill is in the tree only because another skill brought it.
func (w *walker) isOfAnotherDownload(file place) bool {
	return w.CameWith != nil && IsOutside(file.path) && !w.CameWith(w.folder.Path, Relative(file.realPath, w.Root))
}

// dropMedia keeps, of a directory that the text names, only what passes for text,
// and reports whether there was more. Git does not tell a file's size before
// sending it, and a mention of ../../assets/ must not cost the download of every film in there.
func (w *walker) dropMedia(g *group) bool {
	count := len(g.files)
	g.files = slices.DeleteFunc(g.files, func(file File) bool { return !w.passesForText(file) })
	return len(g.files) < count
}

// mediaExtensions are those of pictures, sound, films, fonts, documents, archives,
// programs, data and models. The digests in lock files depend on them.
const mediaExtensions = " .png .jpg .jpeg .gif .webp .avif .heic .bmp .tif .tiff .ico .icns .psd .ai .eps .raw .dng" +
	" .exr .hdr .mp3 .wav .flac .ogg .opus .m4a .aac .aif .aiff .mp4 .m4v .mov .avi .mkv .webm .wmv .flv .mpg .mpeg" +
	" .ttf .ttc .otf .woff .woff2 .eot .pdf .doc .docx .xls .xlsx .ppt .pptx .odt .ods .odp .epub .key .sketch .fig" +
	" .blend .fbx .glb .gltf .obj .stl .ply .usdz .zip .skill .tar .gz .tgz .bz2 .xz .zst .lz4 .7z .rar .iso .img" +
	" .dmg .pkg .deb .rpm .apk .msi .jar .war .whl .pack .exe .dll .so .dylib .a .o .lib .wasm .class .pyc .bin" +
	" .dat .data .dump .bak .log .map .csv .tsv .jsonl .ndjson .geojson .parquet .arrow .feather .avro .orc .db" +
	" .sqlite .sqlite3 .duckdb .h5 .hdf5 .h5ad .nc .mat .npy .npz .pkl .pickle .joblib .rds .rda .rdata .dta .sav" +
	" .sas7bdat .shp .dbf .gpkg .nii .dcm .fits .fa .fasta .fastq .bam .vcf .pcap .pt .pth .ckpt .safetensors" +
	" .onnx .gguf .pb .tflite "

// textExtensionsV1 are those of prose, code and settings, for [Options.LockV1].
const textExtensionsV1 = " .md .mdx .markdown .txt .rst .adoc .tex .html .css .scss .svg .xml .xsd .json .jsonc" +
	" .yaml .yml .toml .ini .cfg .conf .tmpl .tpl .template .j2 .jinja .hbs .example .sh .bash .zsh .ps1 .bat .cmd" +
	" .py .js .mjs .cjs .jsx .ts .mts .tsx .vue .svelte .go .mod .rb .rs .java .kt .swift .c .h .cc .cpp .hpp .cs" +
	" .php .pl .lua .r .sql .graphql .proto .tf .hcl .mk "

func (w *walker) passesForText(file File) bool {
	name := strings.ToLower(path.Base(file.Path))
	if extension := path.Ext(name); extension != "" && extension != name {
		if w.options.LockV1 {
			return strings.Contains(textExtensionsV1, " "+extension+" ")
		}
		return !strings.Contains(mediaExtensions, " "+extension+" ")
	}
	if name[0] == '.' || isCustomaryText(name) {
		return true
	}
	info := w.lstat(file.Real)
	return info != nil && IsExecutable(info.Mode())
}
