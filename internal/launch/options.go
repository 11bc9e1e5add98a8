package launch

import (
	"path/filepath"
	"slices"
	"strings"
)

// An option is a flag of the user's with its value. It takes up args[start:end].
type option struct {
	flag, value string
	start, end  int
}

// optionsIn returns each use of these flags, all of which take a value.
func optionsIn(args []string, flags ...string) (found []option) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		flag, value, isJoined := strings.Cut(args[i], "=")
		if len(flag) > 2 && slices.Contains(flags, flag[:2]) {
			flag, value, isJoined = flag[:2], args[i][2:], true // as in -cKEY=VALUE
		}
		switch {
		case !slices.Contains(flags, flag):
		case isJoined:
			found = append(found, option{flag, value, i, i + 1})
		case i+1 < len(args):
			found = append(found, option{flag, args[i+1], i, i + 2})
			i++
		}
	}
	return found
}

// fromWorkDir returns the file that the agent takes a path in its arguments for.
func (p *Plan) fromWorkDir(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.WorkDir, name)
}
