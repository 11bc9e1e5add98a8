package ocitest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// The login that a private [Real] accepts.
const (
	User     = "agent"
	Password = "open-sesame"
	// passwordHash is bcrypt's, at its lowest cost.
	passwordHash = "$2b$04$ugBvC6/aM47k48hoXVGJE.5aTPt1qc18lTmNXNx8bVvAe7v/JlkBe"
)

// SkopeoVariables make skopeo keep its cache in home, even as root.
func SkopeoVariables(home string) []string {
	return []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "_CONTAINERS_ROOTLESS_UID=1"}
}

// Real is a running docker-registry. It listens on a Unix socket, so that no
// other process can take its port first, and its Handler leads there.
type Real struct {
	http.Handler
	process   *exec.Cmd
	dir       string
	transport *http.Transport
}

// StartReal runs docker-registry on an empty store. If it is private it asks for a password, by htpasswd.
func StartReal(private bool) (r *Real, err error) {
	dir, err := os.MkdirTemp("", "registry-") // a socket's path must be short
	if err != nil {
		return nil, err
	}
	socket, logins, file := filepath.Join(dir, "socket"), filepath.Join(dir, "logins"), filepath.Join(dir, "config.yml")
	config := fmt.Sprintf("version: 0.1\nlog: {accesslog: {disabled: true}}\n"+
		"storage: {filesystem: {rootdirectory: %q}}\nhttp: {net: unix, addr: %q, relativeurls: true}\n", dir, socket)
	if private {
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", logins)
	}
	r = &Real{dir: dir, process: exec.Command("docker-registry", "serve", file), transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", socket)
		},
	}}
	r.Handler = &httputil.ReverseProxy{Transport: r.transport, Rewrite: func(request *httputil.ProxyRequest) {
		request.Out.URL.Scheme, request.Out.URL.Host = "http", request.In.Host
	}}
	err = errors.Join(
		os.WriteFile(logins, []byte(User+":"+passwordHash+"\n"), 0o600), os.WriteFile(file, []byte(config), 0o600))
	if err == nil {
		err = r.start()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// start returns once the process says that it listens.
func (r *Real) start() error {
	r.process.Env = []string{} // REGISTRY_* would change its settings
	log, err := r.process.StderrPipe()
	if err != nil {
		return err
	}
	if err := r.process.Start(); err != nil {
		return err
	}
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "listening on") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return nil
		}
		said = append(said, lines.Text())
	}
	return fmt.Errorf("docker-registry ended:\n%s", strings.Join(said, "\n"))
}

// Close stops the registry, and removes its store.
func (r *Real) Close() error {
	r.transport.CloseIdleConnections()
	if r.process.Process != nil {
		_ = r.process.Process.Kill()
		_ = r.process.Wait() // it was killed
	}
	return os.RemoveAll(r.dir)
}

// Push uploads a node and its children, and tags it.
func (r *Real) Push(ctx context.Context, repo, tag string, node Node) error {
	front := httptest.NewServer(r)
	defer front.Close()
	host := front.Listener.Addr().String()
	target, err := remote.NewRepository(host + "/" + repo)
	if err != nil {
		return err
	}
	login := auth.StaticCredential(host, auth.Credential{Username: User, Password: Password})
	target.PlainHTTP = true
	target.Client = &auth.Client{Client: front.Client(), Credential: login, Cache: auth.NewCache()}
	return push(ctx, target, tag, node)
}

func push(ctx context.Context, target *remote.Repository, tag string, node Node) error {
	for _, child := range node.Children {
		if err := push(ctx, target, child.Digest.String(), child); err != nil {
			return err
		}
	}
	if node.isManifest() {
		return target.PushReference(ctx, node.Descriptor, bytes.NewReader(node.Content), tag)
	}
	return target.Blobs().Push(ctx, node.Descriptor, bytes.NewReader(node.Content))
}
