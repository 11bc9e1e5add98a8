// Package skills is the core of skilldriver: what a skill is, where skills are
// found, and which ones a caller may use now.
//
// [Scan] reads the SKILL.md folders of a directory or an [io/fs.FS] into a
// [Set]. A [Manager] merges any number of sources, applies its [Rule]s, and
// hands each caller a [View] to list, search, get and explain skills. Nothing
// is dropped silently: whatever could not be loaded is a [Problem].
//
// The package links no git, SQLite, HTTP or MCP code.
package skills
