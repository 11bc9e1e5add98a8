package throttle

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skilldriver/skilldriver/registry/internal/store"
)

func TestBucketsRefillAndAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := New(2, 10)
		request := &http.Request{RemoteAddr: "192.0.2.1:1000"}
		allowed := func(c *store.Caller) (count int) {
			for limit.Check(request, c) == nil {
				count++
			}
			return count
		}
		agent := &store.Caller{Agent: store.Agent{ID: "ag_1"}}
		if strangers, first := allowed(nil), allowed(agent); strangers != 10 || first != 10 {
			t.Errorf("bursts of %d and %d from one address", strangers, first)
		}
		time.Sleep(time.Second)
		if count := allowed(agent); count != 2 {
			t.Errorf("%d in the next second", count)
		}
		for i := range 3 * firstSweep {
			time.Sleep(time.Second)
			if err := limit.Check(&http.Request{RemoteAddr: fmt.Sprintf("[2001:db8::%x]:1", i)}, nil); err != nil {
				t.Fatal(err)
			}
		}
		if len(limit.buckets) > firstSweep {
			t.Errorf("%d buckets are kept", len(limit.buckets))
		}
	})
}
