package catalog

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestPrepareWaitsForAPageThatHasBegun(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	w.tick(w.open("token", "team"))
	const answerWait = time.Second
	w.SetIntercept(func(out http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/skills") {
			return false
		}
		_ = http.NewResponseController(out).Flush()
		time.Sleep(answerWait + answerWait/2)
		_, _ = io.WriteString(out, `{"active": false}`)
		return true
	})
	c := w.openWith(Config{Client: w.client("token"), Subscriptions: []string{"team"}, AnswerWait: answerWait})
	w.must(c.Prepare(t.Context()))
	w.want(c, "error:revoked")
}
