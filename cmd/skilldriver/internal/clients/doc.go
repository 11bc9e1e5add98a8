// Package clients tests the command with the real Claude Code, Codex, Gemini CLI
// and opencode, which .ci/clients installs. They run in a network namespace that
// has only loopback, with a scratch home and a dummy key, against a scripted model.
package clients
