package ocisource

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/text"
)

const maxConfigBytes = 16 << 20

// A login is what Docker's configuration has for one registry.
type login struct {
	auth.Credential
	// err is why that could not be found out. A public artifact is read all the same.
	err error
}

// identity is the same for the same credential; see [freshness.Verdicts].
func (l login) identity() string {
	if l.err != nil {
		return ""
	}
	return fmt.Sprintf("%q", []string{l.Username, l.Password, l.RefreshToken, l.AccessToken})
}

// logins looks up each registry's login once, however many of its repositories a collection names.
type logins struct {
	env   gitconfig.Env
	mu    sync.Mutex
	found map[string]login
}

func newLogins(env gitconfig.Env) *logins {
	return &logins{env: env.OrInherited(), found: map[string]login{}}
}

func (l *logins) to(ctx context.Context, ref registry.Reference) login {
	if !l.mu.TryLock() { // another request may be waiting for a credential helper
		done := gitremote.WaitForHelper(ctx)
		l.mu.Lock()
		done()
	}
	defer l.mu.Unlock()
	found, isKnown := l.found[ref.Registry]
	if !isKnown {
		found = findLogin(ctx, l.env, ref)
	}
	if ctx.Err() == nil {
		l.found[ref.Registry] = found
	}
	return found
}

func findLogin(ctx context.Context, env gitconfig.Env, ref registry.Reference) login {
	dir := cmp.Or(env.Get("DOCKER_CONFIG"), env.ExpandHome("~/.docker"))
	if dir == "" {
		return login{}
	}
	file := filepath.Join(dir, "config.json")
	credential, err := readLogin(ctx, file, ref)
	if err != nil {
		return login{err: giterr.New(giterr.ErrNoToken, fmt.Errorf("%s: %w", file, err))}
	}
	return login{Credential: credential}
}

// readLogin decodes the file itself, as oras reads no byte-order mark and quotes a login that is not valid.
func readLogin(ctx context.Context, file string, ref registry.Reference) (auth.Credential, error) {
	content, err := text.ReadFile(file, maxConfigBytes)
	if errors.Is(err, os.ErrNotExist) || err == nil && strings.TrimSpace(content) == "" {
		return auth.EmptyCredential, nil
	}
	if err != nil {
		return auth.EmptyCredential, err
	}
	var config struct {
		CredsStore  string
		CredHelpers map[string]string
	}
	if err := json.Unmarshal([]byte(content), &config); err != nil {
		return auth.EmptyCredential, fmt.Errorf("it is not Docker's configuration: %w", err)
	}
	server := credentials.ServerAddressFromRegistry(ref.Registry)
	helper, hasOwn := config.CredHelpers[server]
	if !hasOwn {
		helper = config.CredsStore
	}
	if helper != "" {
		return askHelper(ctx, helper, server)
	}
	store, err := credentials.NewMemoryStoreFromDockerConfig([]byte(content))
	if err != nil {
		return auth.EmptyCredential, errors.New(`an "auth" in it is not USER:PASSWORD in base64`)
	}
	if ref.Registry != dockerHub {
		return store.Get(ctx, ref.Registry)
	}
	// Docker writes the first name, and other tools the second.
	credential, _ := store.Get(ctx, "index.docker.io")
	other, _ := store.Get(ctx, dockerHub)
	return cmp.Or(credential, other), nil
}

// askHelper returns when ctx ends, even if a child of the helper keeps its output open.
func askHelper(ctx context.Context, helper, server string) (auth.Credential, error) {
	defer gitremote.WaitForHelper(ctx)()
	answer := make(chan login, 1)
	go func() {
		credential, err := credentials.NewNativeStore(helper).Get(ctx, server)
		answer <- login{credential, err}
	}()
	var got login
	select {
	case got = <-answer:
	case <-ctx.Done():
		got.err = context.Cause(ctx)
	}
	if got.err != nil {
		return auth.EmptyCredential, giterr.Quoting(fmt.Errorf("docker-credential-%s failed", helper), got.err.Error())
	}
	return got.Credential, nil
}
