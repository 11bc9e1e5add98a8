//go:build !unix

package main

import "os"

func peak(*os.ProcessState) int64 { return 0 }
