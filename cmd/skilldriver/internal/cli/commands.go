package cli

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.serveCommand(), a.listCommand(), a.searchCommand(), a.showCommand(), a.whyCommand(), a.validateCommand(),
		a.runCommand(), a.lockCommand(), a.catalogCommand(), a.skillCommand(), a.registryCommand(), a.cacheCommand(),
	}
}
