// Package skilldriver equips an AI agent at start-up. This package holds no
// code; start with one of these:
//
//   - [github.com/skilldriver/skilldriver/driver] runs the whole start-up.
//   - [github.com/skilldriver/skilldriver/skills] loads, merges and searches skills.
//   - [github.com/skilldriver/skilldriver/mcpserver] serves them over MCP.
//   - [github.com/skilldriver/skilldriver/catalog] adds a synced, revocable catalog.
package skilldriver
