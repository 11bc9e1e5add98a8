// Package webhook tells receivers that something changed, signed as in Standard Webhooks.
//
// A push is only a hint to sync now, and says nothing of the skills. So none is stored: a
// receiver that misses one catches up at its next poll.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

const (
	// pollEvery is how soon a change by another process, such as an administrator's, is noticed.
	pollEvery   = 500 * time.Millisecond
	restBetween = 50 * time.Millisecond
	pushTimeout = 10 * time.Second
	retryFor    = time.Minute
)

// Notifier pushes to a fixed set of receivers.
type Notifier struct {
	log       *slog.Logger
	signer    *standardwebhooks.Webhook
	receivers []*url.URL
	client    http.Client
}

// New checks the receivers' URLs and the secret.
func New(receivers []string, secret string, log *slog.Logger) (*Notifier, error) {
	n := &Notifier{log: log, client: http.Client{
		Timeout:       pushTimeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for i, raw := range receivers {
		u, err := url.Parse(raw)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("webhook receiver %d is not a URL like http://HOST:PORT/webhooks/skill-sync", i+1)
		}
		n.receivers = append(n.receivers, u)
	}
	var err error
	if n.signer, err = standardwebhooks.NewWebhook(strings.TrimSpace(secret)); err != nil {
		return nil, errors.New("webhooks need a secret in base64, with or without whsec_ in front; " +
			"`openssl rand -base64 32` makes one")
	}
	return n, nil
}

// Run pushes until ctx ends. Changes that come close together share a push, and a slow receiver
// delays no other. It pushes once at the start, for what changed while nobody was watching.
func (n *Notifier) Run(ctx context.Context, db *store.DB) {
	var senders sync.WaitGroup
	defer senders.Wait()
	wakers := make([]wakeup.Signal, len(n.receivers))
	for i, receiver := range n.receivers {
		wakers[i] = wakeup.New()
		senders.Go(func() { n.send(ctx, receiver, wakers[i]) })
	}
	var last []store.Workspace
	for {
		if now, err := db.Workspaces(ctx); err == nil && !slices.Equal(now, last) {
			last = now
			for _, wake := range wakers {
				wake.Send()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-db.Changed():
			time.Sleep(restBetween)
		case <-time.After(pollEvery):
		}
	}
}

func (n *Notifier) send(ctx context.Context, receiver *url.URL, wake <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		}
		id := store.NewID("msg")
		pause := backoff.NewExponentialBackOff()
		pause.InitialInterval, pause.MaxInterval = 100*time.Millisecond, 5*time.Second
		_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, n.push(ctx, receiver, id) },
			backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(retryFor))
		if err != nil && ctx.Err() == nil {
			n.log.WarnContext(ctx, "a webhook was not delivered", "receiver", receiver.Host, "error", err)
		}
	}
}

func (n *Notifier) push(ctx context.Context, receiver *url.URL, id string) error {
	now := store.Now()
	payload := fmt.Appendf(nil, `{"type":"skills.changed","timestamp":%q,"data":{}}`, now.Format(time.RFC3339))
	signature, err := n.signer.Sign(id, now, payload)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, receiver.String(), bytes.NewReader(payload))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, id)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	resp, err := n.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a secret
	}
	resp.Body.Close()
	switch status := resp.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 5 || status == http.StatusTooManyRequests:
		return fmt.Errorf("HTTP %d", status)
	}
	return backoff.Permanent(fmt.Errorf("HTTP %d; check the receiver's path and secret", resp.StatusCode))
}
