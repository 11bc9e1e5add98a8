package gitremote

import (
	"fmt"
	"net"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// A sourcePattern matches sources, and all that lies below them. Where one spelling may or may not
// mean the same source as another, it denies both and allows only the one that is certain.
type sourcePattern struct {
	text string
	kind patternKind
	// The three globs are spelled as a place is.
	host, port, path string
	// asRepo is the whole pattern, read as OWNER/REPO. An owner's name may have a dot too.
	asRepo string
}

type patternKind int

const (
	onBase    patternKind = iota // acme/*
	onHost                       // git.example.com/*
	onMachine                    // /srv/git/*
	anywhere                     // *
)

func parseSourcePatterns(texts []string) ([]sourcePattern, error) {
	var list []sourcePattern
	for _, text := range texts {
		pattern, err := parseSourcePattern(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%s is not a source pattern: %w", quoteName(text), err)
		}
		list = append(list, pattern)
	}
	return list, nil
}

func parseSourcePattern(text string) (sourcePattern, error) {
	p := sourcePattern{text: gitsyntax.Redact(text)}
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		scheme, rest = "https", text
	}
	if user, after, isSCP := strings.Cut(rest, "@"); isSCP && !strings.ContainsAny(user, ":/") {
		if !isURL {
			after = strings.Replace(after, ":", "/", 1)
		}
		rest, isURL = after, true
	}
	first, below, _ := strings.Cut(rest, "/")
	switch {
	case text == "*":
		p.kind = anywhere
	case filepath.IsAbs(rest):
		p.kind, p.path = onMachine, plainPath(rest)
	case strings.Trim(first, ".~") == "":
		return p, fmt.Errorf("write OWNER/REPO, HOST/PATH or an absolute path, as in %s", examplePatterns)
	case isURL || strings.ContainsAny(first, ".:") || strings.EqualFold(first, "localhost"):
		host, port, err := net.SplitHostPort(first)
		if err != nil {
			host = strings.Trim(first, "[]")
		}
		p.kind, p.host, p.path = onHost, plainHost(host), plainPath(below)
		p.port = plainPort(strings.ToLower(scheme), port)
		if !isURL {
			p.asRepo = plainPath(rest)
		}
	default:
		p.kind, p.path = onBase, plainPath(rest)
	}
	return p, p.check()
}

const examplePatterns = "acme/* or git.example.com/*"

// check refuses what could never match, since such a deny pattern would fail in silence.
func (p sourcePattern) check() error {
	if strings.ContainsAny(p.path+p.host, "@,") || strings.Contains(p.path, ":") && p.kind != onMachine {
		return fmt.Errorf("it names one source, with no ref, skill or login, as in %s", examplePatterns)
	}
	if strings.Trim(p.port, "0123456789*") != "" {
		return fmt.Errorf("only a port may follow the host's colon, and it names no skill, as in %s", examplePatterns)
	}
	for _, glob := range []string{p.host, p.path} {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("use *, ? and [a-z], and close each bracket, as in %s", examplePatterns)
		}
	}
	return nil
}

// String gives the pattern as it was written.
func (p sourcePattern) String() string { return p.text }

func (p sourcePattern) allows(source place, bases []place) bool {
	switch p.kind {
	case onBase:
		return slices.ContainsFunc(bases, func(base place) bool {
			overSSH := (source.scheme == "ssh") != (base.scheme == "ssh")
			sameServer := source.host == base.host && (source.port == base.port || overSSH)
			return sameServer && coversRepo(p.path, source, base)
		})
	case onHost:
		sameServer := source.host != "" && matches(p.host, source.host) && matches(p.port, source.port)
		return sameServer && covers(p.path, source.path)
	case onMachine:
		return source.host == "" && covers(p.path, source.path)
	default:
		return true
	}
}

func (p sourcePattern) denies(source place, bases []place) bool {
	if p.allows(source, bases) {
		return true
	}
	repo := p.asRepo
	if p.kind == onBase {
		repo = p.path
	}
	deniesOnBase := func(base place) bool {
		otherServer := source.scheme == base.scheme && source.port != base.port
		return mainHost(source.host) == mainHost(base.host) && !otherServer && coversRepo(repo, source, base)
	}
	if repo != "" && slices.ContainsFunc(bases, deniesOnBase) {
		return true
	}
	if p.kind == onBase {
		host, below, _ := strings.Cut(p.path, "/")
		return host == source.host && covers(below, source.path) // a host's name need not have a dot
	}
	sameHost := source.host != "" && matches(mainHost(p.host), mainHost(source.host))
	return p.kind == onHost && p.port == "" && sameHost && covers(p.path, source.path)
}

// coversRepo matches the source's OWNER/REPO on the base's host. A base's path is one of its web
// server, so over SSH it may be missing.
func coversRepo(glob string, source, base place) bool {
	name, isBelow := strings.CutPrefix("/"+source.path, strings.TrimSuffix("/"+base.path, "/")+"/")
	if !isBelow && source.scheme == "ssh" && base.scheme != "ssh" {
		name, isBelow = source.path, true
	}
	return isBelow && covers(glob, name)
}

// covers reports whether the glob matches the path, or one of its directories. A * also matches slashes.
func covers(glob, name string) bool {
	glob, name = strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00")
	return glob == "" || matches(glob, name) || matches(glob+"\x00*", name)
}

func matches(glob, text string) bool {
	matched, _ := path.Match(glob, text) // the glob was checked
	return matched
}
