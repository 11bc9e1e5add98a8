package ocisource

import (
	"net/url"
	"strings"
	"testing"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/skills"
)

var someDigest = "sha256:" + strings.Repeat("ab", 32)

var validSpecs = map[string]string{
	"oci://r.example.com/acme/kit:v2":                "oci://r.example.com/acme/kit:v2#*",
	"oci://r.example.com/acme/kit:v2#deploy":         "oci://r.example.com/acme/kit:v2#deploy",
	"OCI://R.example.com:5000/kit#./skills/deploy/":  "oci://r.example.com:5000/kit:latest#skills/deploy",
	"oci://[::1]:5000/kit:V2#ops/*":                  "oci://[::1]:5000/kit:V2#ops/*",
	"oci://r.example.com/kit@" + someDigest:          "oci://r.example.com/kit@" + someDigest + "#*",
	"oci://localhost:80/kit:v2@" + someDigest + "#a": "oci://localhost:80/kit@" + someDigest + "#a",
	"oci://registry-1.docker.io/kit":                 "oci://docker.io/library/kit:latest#*",
}

var invalidSpecs = map[string]string{
	"oci://":                                   "the form is",
	"oci://r.example.com":                      "the form is",
	"oci://:5000/kit":                          "no host",
	"oci://r.example.com/Acme/kit":             "lower case",
	"oci://r.example.com/../kit":               "invalid repository",
	"oci://r.example.com/kit:v2:deploy":        "#SKILL",
	"oci://r.example.com/kit:*":                "#SKILL",
	"oci://r.example.com/kit:":                 "empty",
	"oci://r.example.com/kit@v2":               "a tag follows a colon",
	"oci://r.example.com/kit@sha256:abc":       "invalid digest",
	"oci://r.example.com/kit:v2#":              "names no skill",
	"oci://r.example.com/kit:v2#../x":          "inside",
	"oci://me:secret@r.example.com/kit:v2":     "docker login",
	"oci://me:sec/ret@r.example.com/kit:v2#ab": "docker login",
}

func TestSpecsHaveOneSpelling(t *testing.T) {
	for text, want := range validSpecs {
		if spec, err := (Kind{}).Parse(text); err != nil || spec.String() != want {
			t.Errorf("%s reads as %s with the error %v, want %s", text, spec, err, want)
		}
	}
}

func TestAnInvalidSpecSaysWhatToWrite(t *testing.T) {
	for text, want := range invalidSpecs {
		_, err := Kind{}.Parse(text)
		if skills.CodeOf(err) != skills.CodeInvalidSpec || !strings.Contains(err.Error(), want) {
			t.Errorf("%s has the error %v, want one with %q", text, err, want)
		} else if strings.Contains(err.Error(), "sec") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}

func TestThePolicyJudgesEachNameOfDockerHub(t *testing.T) {
	const text = "oci://registry-1.docker.io/acme/kit:v2"
	for _, pattern := range []string{"docker.io/acme/*", "registry-1.docker.io"} {
		policy, err := githost.NewSourcePolicy(nil, []string{pattern})
		if err != nil {
			t.Fatal(err)
		}
		_, err = Kind{}.Locate(text, skills.Spec{}, githost.Config{Sources: policy})
		if skills.CodeOf(err) != skills.CodeSourceDenied {
			t.Errorf("%s gives the error %v", pattern, err)
		}
	}
}

func TestOnlyThisMachineIsAskedByPlainHTTP(t *testing.T) {
	for host, want := range map[string]string{
		"localhost:5000": "http://localhost:5000", "[::1]": "http://[::1]", "127.0.0.1:443": "https://127.0.0.1:443",
		"localhost.example.com:80": "https://localhost.example.com:80", dockerHub: "https://registry-1.docker.io",
	} {
		if got := newRepository(source.Settings{}, registry.Reference{Registry: host}, nil, nil).base(); got.String() != want {
			t.Errorf("%s is asked at %s, want %s", host, got, want)
		}
	}
}

func TestTheCacheCannotSendALoginElsewhere(t *testing.T) {
	base := &url.URL{Scheme: "https", Host: "r.example.com"}
	for header, want := range map[string]bool{
		`Bearer realm="https://r.example.com/token",service="r"`:                         true,
		`Bearer realm="https://r.example.com.other.example/token"`:                       false,
		`Bearer realm="https://r.example.com/token",realm="https://other.example/token"`: false,
	} {
		c := challenge{loaded: true, remembered: header}
		resp := c.replay(nil, base, auth.Credential{Username: "me", Password: "secret"})
		if resp != nil {
			resp.Body.Close()
		}
		if (resp != nil) != want {
			t.Errorf("that %s is replayed should be %t", header, want)
		}
	}
}

// A lock file keeps a spec as its String, which must mean the same again.
func FuzzSpec(f *testing.F) {
	for _, specs := range []map[string]string{validSpecs, invalidSpecs} {
		for text := range specs {
			f.Add(text[len(scheme):])
		}
	}
	f.Fuzz(func(t *testing.T, rest string) {
		spec, err := Kind{}.Parse(scheme + rest)
		if err != nil || len(spec.String()) > maxSpecLength {
			return
		}
		if again, err := (Kind{}).Parse(spec.String()); err != nil || again.String() != spec.String() {
			t.Errorf("%q reads again as %q, with the error %v", spec, again, err)
		}
		if _, err := (Kind{}).Locate(scheme+rest, spec, githost.Config{}); err != nil {
			t.Errorf("%q has no location: %v", spec, err)
		}
	})
}

func FuzzManifest(f *testing.F) {
	entry := `{"digest": "` + someDigest + `", "size": 1, "annotations": {"` + nameAnnotation + `": "a"}}`
	f.Add([]byte(`{"schemaVersion": 2, "layers": [` + entry + `]}`))
	f.Add([]byte(`{"schemaVersion": 2, "manifests": [` + entry + `, ` + entry + `]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := parseManifest(data)
		if err != nil {
			return
		}
		if size, _ := m.downloadSize(); size < 0 || size > maxLayerBytes {
			t.Errorf("%d bytes would be downloaded", size)
		}
		m.variant()
		for _, member := range membersOf(m.Manifests) {
			if strings.Contains(member.dir, "/") || strings.Trim(member.dir, ".") == "" {
				t.Errorf("a member lies in %q", member.dir)
			}
		}
	})
}
