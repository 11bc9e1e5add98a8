package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A skill directory may have a .gitignore of the project's, which we must not change. Links that
// a skill cannot do without are then named in a marked block of .git/info/exclude.

// excludeLinks makes the block name these links, and no others. It fails if git would still list one.
func (d targetDir) excludeLinks(ctx context.Context, names []string) error {
	dir := d.root.Name()
	top := skillfs.WorkTree(dir)
	if !d.published || top == "" {
		return nil
	}
	_, commonDir := gitconfig.GitDirs(top)
	patterns := ignorePatterns(filepath.ToSlash(strings.TrimPrefix(dir, top)), names)
	if err := replaceBlock(filepath.Join(commonDir, "info", "exclude"), dir, patterns); err != nil {
		return fmt.Errorf("that takes a link, which git cannot be told to ignore: %w", err)
	}
	if len(names) > 0 && !d.gitIgnores(ctx, names) {
		return errors.New("that takes a link, which git would list because a ! pattern of the project's matches it")
	}
	return nil
}

// replaceBlock puts lines in the place of the file's block with this label. Without lines, the block goes.
func replaceBlock(file, label, lines string) error {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The line break before the block is ours too, as the file's last line may lack one.
	begin := fmt.Sprintf("\n# Written by skilldriver, for as long as it runs in %q.\n", label)
	const end = "# End of skilldriver's lines.\n"
	text := string(data)
	before, rest, hasBegin := strings.Cut(text, begin)
	if _, after, hasEnd := strings.Cut(rest, end); hasBegin && hasEnd {
		text = joinLines(before, after)
	}
	if lines != "" {
		text += begin + lines + end
	}
	if text == string(data) {
		return nil
	}
	if file, err = resolve(file); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return atomic.WriteFile(file, strings.NewReader(text))
}

// joinLines keeps the last line of before apart from the first of after.
func joinLines(before, after string) string {
	if before == "" || after == "" || strings.HasSuffix(before, "\n") || strings.HasPrefix(after, "\n") {
		return before + after
	}
	return before + "\n" + after
}

// gitIgnores reports whether git's rules match each of these entries.
func (d targetDir) gitIgnores(ctx context.Context, names []string) bool {
	cmd := d.git(ctx, "check-ignore", "--no-index", "--stdin", "-z")
	cmd.Stdin = strings.NewReader(strings.Join(names, "\x00") + "\x00")
	ignored, err := cmd.Output()
	return errors.Is(err, exec.ErrNotFound) || strings.Count(string(ignored), "\x00") == len(names)
}
