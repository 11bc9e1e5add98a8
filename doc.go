// Package skilldriver equips an AI agent at start-up. It clones the
// environment's repos, runs their setup, fetches the global skills, merges them
// with local skills and a registry's catalog, and serves it all over MCP.
//
//	cfg, err := skilldriver.LoadConfig("agent.yaml") // or a literal
//	agent, err := skilldriver.Start(ctx, cfg)
//	defer agent.Close()
//	return agent.ServeStdio(ctx, os.Stdin, os.Stdout)
//
// The skilldriver command is a shell over this package, and [Config] has a field
// for each of its settings. The package never prints or exits, and reads
// SKILLDRIVER_* variables only through [LoadConfigEnv].
//
// The packages that it joins can be used alone, to link less:
//
//   - [github.com/skilldriver/skilldriver/driver] runs the start-up, without SQLite or MCP.
//   - [github.com/skilldriver/skilldriver/skills] loads, merges and searches skills.
//   - [github.com/skilldriver/skilldriver/mcpserver] serves them over MCP.
//   - [github.com/skilldriver/skilldriver/catalog] adds a synced, revocable catalog.
package skilldriver
