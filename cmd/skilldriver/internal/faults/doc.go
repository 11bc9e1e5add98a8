// Package faults holds the fault campaign. Its tests build the skilldriver
// command, kill it, starve it and feed it oversize input, and compare each byte
// that it then serves with what was published. They run on Linux only; see
// docs/testing.md.
package faults
