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
	sessionIdle    = 30 * time.Minute
	readTimeout    = 30 * time.Second
	writeTimeout   = 30 * time.Second // for each sendSize bytes
	sendSize       = 32 << 10
	requestTimeout = 10 * time.Minute // an import may be slow
	connectionIdle = 2 * time.Minute
	stopGrace      = 5 * time.Second
)

// Bounds on what clients can make the server hold, on one stdio connection or one HTTP endpoint.
const (
	// largeSize is the size from which a file waits for its turn, and an answer over HTTP is kept on disk.
	largeSize     = 256 << 10
	maxLargeReads = 2
	// messageUnit is what [weight] counts in.
	messageUnit = 32 << 10

	maxInFlight = 128 // on stdio, by weight, as is the next
	maxListens  = 128

	maxRequests        = 2048 // on HTTP, by weight, as is the next
	maxStreams         = 10_000
	maxSessions        = 10_000  // without a stream
	maxHandshakePart   = 2 << 10 // in bytes: a session's clientInfo, and its capabilities
	maxIdleConnections = 4096
	maxHeaderBytes     = 64 << 10
	maxArrivingBytes   = 64 << 20 // of bodies that are not yet whole
	maxUnsentBytes     = 1 << 30  // of large answers
)

// weight counts a message once for each messageUnit that it begins.
func weight(message []byte) int { return max(1, (len(message)+messageUnit-1)/messageUnit) }
