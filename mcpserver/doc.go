// Package mcpserver serves a [skills.Manager] over the Model Context Protocol.
//
// [AddTools] adds the skill tools to a harness's own mcp-go server. [New] makes
// a whole server, which also offers skills as prompts, as skill:// resources
// and through the Skills extension (SEP-2640), on stdio, over Streamable HTTP
// and in process.
//
// Every request takes a fresh view of the skills, so reloads, revocations and
// [Config.Visible] apply at once on every path. No tool runs a skill's scripts
// or a flow's steps.
package mcpserver
