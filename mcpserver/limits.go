package mcpserver

import "time"

// Sizes, in bytes. A result stays under what the strictest clients pass on to
// their model.
const (
	maxResultSize  = 30_000
	maxImageSize   = 5 << 20 / 4 * 3 // 5 MiB in base64
	maxMessageSize = 4 << 20
)

// Entries in one page.
const (
	defaultListLimit   = 100
	defaultSearchLimit = 10
	maxLimit           = 1000
	listPageSize       = 500 // prompts and resources
	extensionPageSize  = 100
	maxCompletions     = 100 // the protocol's own bound
)

// How long each kind of request waits for start-up. Clients give up on a server
// whose handshake or lists are slow, and are told when the lists change.
const (
	handshakeWait      = 300 * time.Millisecond
	toolListWait       = 500 * time.Millisecond
	listWait           = 2 * time.Second
	defaultStartupWait = 20 * time.Second
)

// Bounds on connections.
const (
	maxInFlight    = 128 // requests on one stdio connection
	maxSessions    = 10_000
	sessionIdle    = 30 * time.Minute
	readTimeout    = 30 * time.Second
	requestTimeout = 10 * time.Minute // an import may be slow
	connectionIdle = 2 * time.Minute
	stopGrace      = 5 * time.Second
)
