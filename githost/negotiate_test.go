package githost_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// These hosts imitate NTLM and Kerberos as far as git's real client needs. They check who logs in, but no signature.

func presented(r *http.Request, scheme string) []byte {
	encoded, _ := strings.CutPrefix(r.Header.Get("Authorization"), scheme+" ")
	message, _ := base64.StdEncoding.DecodeString(encoded)
	return message
}

func challenge(w http.ResponseWriter, value string) {
	w.Header().Set("WWW-Authenticate", value)
	w.WriteHeader(http.StatusUnauthorized)
}

// demandingNTLM lets a connection in once the user "me" has answered its challenge. See MS-NLMP.
func demandingNTLM() gittest.Fault {
	const signature, flags = "NTLMSSP\x00", "\x01\x02\x00\x00" // Unicode and NTLM
	const second = signature + "\x02\x00\x00\x00" + "\x00\x00\x00\x00\x20\x00\x00\x00" + flags + "8 random"
	var admitted sync.Map
	return func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		message := string(presented(r, "NTLM"))
		if strings.HasPrefix(message, signature+"\x03") && strings.Contains(message, "m\x00e\x00") {
			admitted.Store(r.RemoteAddr, true)
		}
		_, isAdmitted := admitted.Load(r.RemoteAddr)
		switch {
		case strings.HasPrefix(message, signature+"\x01"):
			challenge(w, "NTLM "+base64.StdEncoding.EncodeToString([]byte(second)))
		case isAdmitted:
			git.ServeHTTP(w, r)
		default:
			challenge(w, "NTLM")
		}
	}
}

func demandingKerberos(w http.ResponseWriter, r *http.Request, git http.Handler) {
	if !bytes.Contains(presented(r, "Negotiate"), []byte(token)) {
		challenge(w, "Negotiate")
		return
	}
	git.ServeHTTP(w, r)
}

const (
	realm = "KIT.INVALID"
	// krb5Config keeps the client from asking a name server or a KDC.
	krb5Config = "[libdefaults]\ndefault_realm = " + realm + "\ndns_canonicalize_hostname = false\nrdns = false\n" +
		"qualify_shortname = \"\"\ndns_lookup_kdc = false\ndns_lookup_realm = false\n" +
		"[domain_realm]\n127.0.0.1 = " + realm + "\n"
)

// ticket is one for HTTP/127.0.0.1, with the token as its encrypted part. See RFC 4120, section 5.3.
func ticket() string {
	der := func(tag byte, parts ...string) string {
		content := strings.Join(parts, "")
		return string([]byte{tag, byte(len(content))}) + content
	}
	const sequence, text, octets = 0x30, 0x1b, 0x04
	number := func(n string) string { return der(0x02, n) }
	names := der(sequence, der(text, "HTTP"), der(text, "127.0.0.1"))
	return der(0x61, der(sequence,
		der(0xa0, number("\x05")), der(0xa1, der(text, realm)),
		der(0xa2, der(sequence, der(0xa0, number("\x03")), der(0xa1, names))),
		der(0xa3, der(sequence, der(0xa0, number("\x11")), der(0xa2, der(octets, token)))),
	))
}

// ticketCache is the file that kinit and a first request would leave, in MIT's format 4.
func ticketCache() string {
	number := func(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
	counted := func(s string) string { return number(len(s)) + s }
	me := number(1) + number(1) + counted(realm) + counted("me")
	service := number(3) + number(2) + counted(realm) + counted("HTTP") + counted("127.0.0.1")
	key := "\x00\x11" + counted("a key for AES128")
	times := number(1) + number(1) + number(math.MaxInt32) + number(0)
	noFlagsOrAddresses := "\x00" + number(0) + number(0) + number(0)
	return "\x05\x04\x00\x00" + me + me + service + key + times + noFlagsOrAddresses + counted(ticket()) + counted("")
}

func TestAHostThatOffersOnlyNTLMOrKerberos(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	withTicket := []string{
		"KRB5_CONFIG=" + gittest.WriteFile(t, dir, "krb5.conf", krb5Config),
		"KRB5CCNAME=FILE:" + gittest.WriteFile(t, dir, "tickets", ticketCache()),
	}
	for name, c := range map[string]struct {
		host          gittest.Fault
		config, login string
		version0      bool
		token         string
	}{
		"NTLM":                    {host: demandingNTLM(), config: helper},
		"NTLM, past a bad token":  {host: demandingNTLM(), config: helper, token: "expired"},
		"NTLM, version 0":         {host: demandingNTLM(), config: helper, version0: true, token: "expired"},
		"NTLM, in the URL":        {host: demandingNTLM(), login: "me:" + token + "@"},
		"Kerberos":                {host: demandingKerberos, config: "[http]\nemptyAuth = true\n"},
		"Kerberos, with no names": {host: demandingKerberos, login: ":@"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := serveKit(t, gittest.Options{Fault: c.host, V0Only: c.version0})
			cfg := settings(t, strings.Replace(host.URL, "://", "://"+c.login, 1))
			cfg = withToken(cfg, c.token)
			cfg.GitEnv = gittest.Configured(t, c.config, withTicket...)
			if out, err := shell(t, dir, cfg.GitEnv, "git ls-remote "+cfg.GitBase+"/acme/kit.git"); err != nil {
				if os.Getenv("CI") != "" && runtime.GOOS == "linux" {
					t.Fatal(out)
				}
				t.Skip("this git cannot log in so:", out)
			}
			equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("one"))
			equal(t, clone(t, cfg, "acme/kit"), both("one"))
			tagged := kit("tagged")
			tagged.Tag = "v1"
			host.Push("acme/kit", tagged)
			older := host.Push("acme/kit", kit("older"))
			host.Push("acme/kit", kit("two"))
			equal(t, fetch(t, cfg, "acme/kit@v1:deploy"), deploy("tagged"))
			equal(t, fetch(t, cfg, "acme/kit@"+older+":deploy"), deploy("older"))
			equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("two"))
			equal(t, clone(t, cfg, "acme/kit"), both("two"))

			cfg.GitBase, cfg.GitEnv = host.URL, gittest.Environ(withTicket[0], "KRB5CCNAME=FILE:"+dir+"/none")
			equal(t, fetch(t, cfg, "acme/kit:deploy").codes, "repo_denied")
		})
	}
}
