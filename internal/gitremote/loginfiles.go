package gitremote

import (
	"cmp"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/text"
)

// Git leaves these two files to curl, so they are read as curl reads them.

// readText returns "" for a file that cannot be read, as curl goes on without it.
func readText(file string) string {
	content, _ := text.Decode(gitconfig.ReadFile(file))
	return content
}

// netrcLogin returns the first entry of ~/.netrc for a host and the URL's user, or its default, or nil.
func (e *Endpoint) netrcLogin(target address) *url.Userinfo {
	content := cmp.Or(
		readText(e.env.Get("NETRC")), readText(e.env.ExpandHome("~/.netrc")), readText(e.env.ExpandHome("~/_netrc")))
	var user, password string
	var matches bool
	wanted := ""
	if target.origin() == e.address.origin() {
		wanted = e.helperUser()
	}
	isFound := func() bool { return matches && user+password != "" && (wanted == "" || user == wanted) }
	words := netrcWords(content)
	for i := 0; i < len(words); i++ {
		keyword, value := strings.ToLower(words[i]), ""
		takesValue := slices.Contains([]string{"machine", "login", "password", "account"}, keyword)
		if takesValue && i+1 < len(words) {
			i++
			value = words[i]
		}
		switch {
		case keyword == "login":
			user = value
		case keyword == "password":
			password = value
		case keyword != "machine" && keyword != "default":
		case isFound():
			return url.UserPassword(user, password)
		default:
			user, password = "", ""
			matches = keyword == "default" && e.trusts(target) || strings.EqualFold(value, target.host)
		}
	}
	if !isFound() {
		return nil
	}
	return url.UserPassword(user, password)
}

// netrcWords leaves out comments, and macros, which end at an empty line.
func netrcWords(content string) (words []string) {
	if content == "" {
		return nil
	}
	word := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)
	unescape := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\t`, "\t")
	inMacro := false
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		inMacro = inMacro && line != "" || strings.HasPrefix(line, "macdef ")
		if inMacro {
			continue
		}
		for _, w := range word.FindAllString(line, -1) {
			isPassword := len(words) > 0 && words[len(words)-1] == "password"
			if w[0] == '#' && !isPassword {
				break
			}
			if len(w) > 1 && w[0] == '"' {
				w = unescape.Replace(w[1 : len(w)-1])
			}
			words = append(words, w)
		}
	}
	return words
}

// cookieFile returns the content of git's http.cookieFile.
func (e *Endpoint) cookieFile() string {
	file, _ := e.httpSetting("cookiefile")
	return readText(e.env.ExpandHome(file))
}

func readCookies(content string) http.CookieJar {
	jar, _ := cookiejar.New(nil) // never fails
	for line := range strings.Lines(content) {
		if host, cookie := parseCookie(strings.TrimRight(line, "\r\n")); cookie != nil {
			jar.SetCookies(&url.URL{Scheme: "https", Host: strings.TrimPrefix(host, ".")}, []*http.Cookie{cookie})
		}
	}
	return jar
}

// parseCookie reads a Set-Cookie header, or a line in Netscape's format. It returns nil for any other.
func parseCookie(line string) (host string, cookie *http.Cookie) {
	if header, isHeader := strings.CutPrefix(line, "Set-Cookie:"); isHeader {
		cookie, _ = http.ParseSetCookie(header)
		if cookie == nil {
			return "", nil
		}
		return cookie.Domain, cookie
	}
	fields := strings.Split(strings.TrimPrefix(line, "#HttpOnly_"), "\t")
	if len(fields) < 7 || strings.HasPrefix(fields[0], "#") {
		return "", nil
	}
	host = fields[0]
	cookie = &http.Cookie{Path: fields[2], Secure: fields[3] == "TRUE", Name: fields[5], Value: fields[6]}
	if coversSubdomains := fields[1] == "TRUE"; coversSubdomains {
		cookie.Domain = host
	}
	if seconds, _ := strconv.ParseInt(fields[4], 10, 64); seconds != 0 {
		cookie.Expires = time.Unix(seconds, 0)
	}
	return host, cookie
}
