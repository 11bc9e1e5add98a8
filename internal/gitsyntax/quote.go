package gitsyntax

import "strings"

// ShellQuote makes one word of text for a POSIX shell.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
