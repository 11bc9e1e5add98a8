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

// How long requests wait for start-up.
const (
	// greetingWait is for the handshake and the lists together. After about 2 s
	// Claude Code goes on without the server, and then lacks even its tools.
	greetingWait       = 1500 * time.Millisecond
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
