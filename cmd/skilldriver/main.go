// Command skilldriver equips an AI agent at start-up: it fetches the agent's
// skills, clones its repos, and serves the skills over MCP.
package main

import (
	"os"
	"runtime/debug"

	"github.com/skilldriver/skilldriver/cmd/skilldriver/internal/cli"
)

// version is set by the linker in a release.
var version string

func main() {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	os.Exit(cli.Main(version))
}
