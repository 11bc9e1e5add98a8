package giterr

import (
	"slices"
	"strings"
)

// A Meaning is something that git, ssh or a host says in one of several ways.
type Meaning []string

// This is the one table of their messages, in lower case and in the C locale.
// Messages quote the names of repositories, so no phrase is a single plain word.
var (
	// NoSuchObject is the answer to a fetch of something that the host does not have.
	NoSuchObject = Meaning{"not our ref", "couldn't find remote ref"}
	// EmptyRepository is what git clone warns of.
	EmptyRepository = Meaning{"cloned an empty repository"}
	// NothingWritten means that git switch gave up before it changed a file.
	NothingWritten = Meaning{"would be overwritten", "would lose", "index.lock"}

	diskFault = Meaning{
		"no space left", "disk quota exceeded", "read-only file system", "file too large", "died of signal",
	}
	checkoutFault = Meaning{"unable to write file"} // a parallel checkout does not say why
	cannotWrite   = Meaning{
		"unable to write", "could not write", "failed to write", "cannot write",
		"unable to create", "could not create", "failed to create", "cannot create",
	}

	keyRejected  = Meaning{"permission denied (", "too many authentication failures"}
	loginWanted  = Meaning{"authentication failed", "could not read username", "could not read password"}
	signInPage   = Meaning{"unable to update url base from redirection"}
	noRepository = Meaning{
		"repository not found", "/' not found", "does not appear to be a git repository", "could not be found",
		"no such repository",
	}
	loginRejected = Meaning{"authentication failed for"}
	redirect      = Meaning{"url returned error: 30"}
	noDirectory   = Meaning{"' does not exist"}

	// busyOrBroken turns a refusal into an outage, so no phrase may fit one such as "temporarily suspended".
	busyOrBroken = Meaning{
		"temporarily unavailable", "temporarily limit", "try again later", "try again in ", "rate limit",
		"too many requests", "too many connections", "too many concurrent", "is busy", "too busy", "server busy",
		"is overloaded", "unable to handle", "not available at this time", "service unavailable",
		"under maintenance", "down for maintenance", "maintenance mode", "is shutting down",
		"internal server", "internal error", "internal api", "bad gateway", "network error", "connection refused",
		"connection timed out", "operation timed out", "request timed out", "out of memory", "cannot allocate memory",
		"no space left", "input/output error", "too many open files", "is corrupt", "repository corruption",
		"bad object", "command not found",
	}

	unknownHostKey = Meaning{"host key verification failed"}
	badCertificate = Meaning{"certificate verif", "certificate problem", "certificate subject name"}
	tooSlow        = Meaning{"connection timed out", "operation timed out", "operation too slow", "not responding"}
	noRoute        = Meaning{"name or service not known", "could not resolve host:", "407 from proxy"}

	// errLine is how git shows an ERR line, whichever request it answered.
	errLine = Meaning{"remote error:"}
	// noRefs is how git shows that a stream did not start with refs, whether ssh or the host was the cause.
	noRefs = Meaning{"could not read from remote", "upon initial contact", "bad line length character"}
	// webPage is how git shows an answer that may be a sign-in page.
	webPage = Meaning{"is this a git repository?"}
	// laterRequest shows that the request which failed came after info/refs.
	laterRequest = Meaning{
		"rpc failed", "hung up", "early eof", "unexpected disconnect", "expected flush", "expected response end",
		"expected 'packfile'", "expected 'acknowledgments'", "error reading section header", "smudge filter",
	}
	// brokenAnswer is a connection that failed, or an answer that ends early or comes from a proxy.
	brokenAnswer = Meaning{
		"unable to access", "unable to connect", "ssh: ", "connection reset", "connection closed", "index-pack",
		"bytes of body are still expected", "bytes of length header", "protocol error", "invalid server response",
		"invalid ls-refs response",
	}

	// advice starts the lines that are not worth showing.
	advice = Meaning{
		"hint:", "please make sure you have", "and the repository exists", "failed to clone",
		"cloning into ", "done", "from http", "from ssh", "* [new ", "* branch ", // git's progress
		"mux_client_request_session:", "controlsocket ", // after which ssh connects by itself
	}
)

// beforeStatus is the phrase that an HTTP status follows.
const beforeStatus = "The requested URL returned error: "

// beforeRedirect is the phrase that a repository's new URL follows.
const beforeRedirect = "warning: redirecting to "

// In reports whether text has one of the phrases.
func (m Meaning) In(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(m, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (m Meaning) starts(line string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc(m, func(phrase string) bool { return strings.HasPrefix(line, phrase) })
}
