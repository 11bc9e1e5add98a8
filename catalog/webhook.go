package catalog

import (
	"errors"
	"io"
	"net/http"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// WebhookPath is where a registry posts to say that a feed has changed.
const WebhookPath = "/webhooks/skill-sync"

// Webhook returns the handler for [WebhookPath]. A POST signed with secret, as
// Standard Webhooks describes, is answered 202 and makes [Catalog.Run] sync at
// once. Pushes that arrive during a sync cause one more. The body is never
// believed: what changed is learnt from the feed.
//
// The secret is base64, with or without the prefix whsec_.
func (c *Catalog) Webhook(secret string) (http.Handler, error) {
	verifier, err := webhooks.NewWebhook(strings.TrimSpace(secret))
	if err != nil {
		return nil, errors.New("the webhook's secret must be base64, with or without the prefix whsec_; " +
			"`openssl rand -base64 32` makes one")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "use POST", http.StatusMethodNotAllowed)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxWebhookSize))
		if err != nil {
			http.Error(w, "the body is cut short or larger than 1 MiB", http.StatusRequestEntityTooLarge)
			return
		}
		if err := verifier.Verify(body, r.Header); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		c.wake.Send()
		w.WriteHeader(http.StatusAccepted)
	}), nil
}
