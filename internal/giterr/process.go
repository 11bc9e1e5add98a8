package giterr

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// FromGit classifies what the system's git wrote before it failed with exit.
// What is no matter of the host gets no kind.
func FromGit(stderr string, exit error) error {
	err := withWords(stderr, exit)
	if _, rest, hasStatus := strings.Cut(stderr, beforeStatus); hasStatus {
		status, _ := strconv.Atoi(rest[:min(3, len(rest))])
		return fromGitStatus(status, stderr, err)
	}
	switch {
	case NoSuchObject.In(stderr):
		return err
	case errLine.In(stderr):
		return &failure{kind: ErrUnreachable, cause: err, unclear: !busyOrBroken.In(stderr)}
	case (diskFault.In(stderr) || checkoutFault.In(stderr)) && !noRefs.In(stderr):
		return err
	case keyRejected.In(stderr), signInPage.In(stderr):
		return refusal(ErrDenied, err)
	case loginWanted.In(stderr):
		return fromGitStatus(http.StatusUnauthorized, stderr, err)
	case noRepository.In(stderr) && !laterRequest.In(stderr):
		return refusal(ErrMissing, err)
	case noDirectory.In(stderr) && strings.Contains(stderr, "repository '"):
		return New(ErrMissing, err)
	}
	if known := connectionFailure(stderr, err); known != nil {
		return known
	}
	switch {
	case noRefs.In(stderr), webPage.In(stderr):
		return &failure{kind: ErrUnreachable, cause: err, unclear: true}
	case laterRequest.In(stderr), brokenAnswer.In(stderr):
		return Transient(err)
	}
	return err
}

func fromGitStatus(status int, stderr string, cause error) error {
	err := FromStatus(status, nil, cause)
	switch {
	case laterRequest.In(stderr):
		return err
	case status == http.StatusForbidden && busyOrBroken.In(stderr): // git shows a throttle's text, but not its headers
		return New(ErrUnreachable, cause)
	}
	return InPlaceOfRefs(err)
}

// connectionFailure returns nil unless the words name a cause that another try would meet again.
func connectionFailure(words string, cause error) error {
	switch {
	case unknownHostKey.In(words):
		return New(ErrUnreachable, fmt.Errorf("%w; add the host's key to ssh's known_hosts", cause))
	case badCertificate.In(words):
		return untrusted(cause)
	case tooSlow.In(words):
		return New(ErrTimeout, cause)
	case noRoute.In(words):
		return New(ErrUnreachable, cause)
	}
	return nil
}

// IsUnclear reports whether git's words leave open if the host refused: git shows
// neither which request failed nor how ssh ended. Asking for the refs in process tells.
func IsUnclear(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.unclear
}

// FailedURL returns the HTTP URL that git says it could not read, or "".
func FailedURL(err error) string {
	if err == nil {
		return ""
	}
	line := regexp.MustCompile(`(?m)^fatal: [A-Za-z ]+ '(https?://[^']+)'`)
	if match := line.FindStringSubmatch(wordsOf(err)); match != nil {
		return match[1]
	}
	return ""
}

// RedirectedTo returns the URL to which git says that it has followed a redirect, or "".
func RedirectedTo(stderr string) string {
	_, rest, _ := strings.Cut(stderr, beforeRedirect)
	url, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(url)
}

// IsRedirect reports whether git failed because it was not to follow a redirect.
func IsRedirect(err error) bool { return redirect.In(wordsOf(err)) }

// IsLoginRejected reports whether git says that the host did not know its login.
func IsLoginRejected(err error) bool { return loginRejected.In(wordsOf(err)) }

func wordsOf(err error) string {
	if process, ok := errors.AsType[*processError](err); ok {
		return process.words
	}
	return ""
}

// Quoting adds a host's words to cause, as one printable line.
func Quoting(cause error, words string) error {
	if summary := summarize(words); summary != "" {
		return fmt.Errorf("%w: %s", cause, summary)
	}
	return cause
}

// FromSSH classifies the early end of an ssh process, whose exit is nil for the status 0.
func FromSSH(stderr string, exit error) error {
	status := 0
	if failed, ok := errors.AsType[*exec.ExitError](exit); ok {
		status = failed.ExitCode()
	}
	// ssh passes on the status of the host's command, where git dies with 128, and keeps
	// 255 for itself. A shell gives 126 and 127 if it cannot run a program, and more for a signal.
	if wasLetIn := status >= 0 && status < 126 || status == 128; wasLetIn {
		return Retryable(fromHost(ErrUnreachable, stderr))
	}
	err := withWords(stderr, exit)
	if keyRejected.In(stderr) {
		return refusal(ErrDenied, err)
	}
	if known := connectionFailure(stderr, err); known != nil {
		return known
	}
	return Transient(err)
}

// HostSaid classifies the words that a host sent in place of an answer, such as an ERR line.
func HostSaid(words string) error {
	if busyOrBroken.In(words) {
		return fromHost(ErrUnreachable, words) // a simpler request would fare no better
	}
	return fromHost(ErrRejected, words)
}

// fromHost takes any words for a refusal, if they come in place of the refs,
// because a list of known refusals would fail open.
func fromHost(kind error, words string) error {
	f := &failure{kind: kind, cause: withWords(words, errors.New("the host hung up without a word"))}
	switch {
	case busyOrBroken.In(words):
	case noRepository.In(words):
		f.refusal = refusal(ErrMissing, f.cause)
	default:
		f.refusal = refusal(ErrDenied, f.cause)
	}
	return f
}

// A processError shows what a process said, and still tells its exit status.
type processError struct {
	words, summary string
	exit           error
}

func (p *processError) Error() string { return p.summary }
func (p *processError) Unwrap() error { return p.exit }

func withWords(words string, exit error) error {
	summary := summarize(words)
	if summary == "" {
		return exit
	}
	if cannotWrite.In(words) {
		summary += " (is there no space left on the disk, or no right to write there?)"
	}
	return &processError{words, summary, exit}
}

// summarize makes one printable line of a program's complaints.
func summarize(words string) string {
	const maxLines = 6
	printable := func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Cf) {
			return ' '
		}
		return r
	}
	var lines []string
	for line := range strings.Lines(gitsyntax.Redact(words)) {
		line = strings.TrimSpace(strings.Map(printable, fmt.Sprintf("%.1000s", line)))
		line = strings.TrimSuffix(strings.TrimPrefix(line, "fatal: "), ".")
		if line != "" && !advice.starts(line) && !slices.Contains(lines, line) && len(lines) < maxLines {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}
