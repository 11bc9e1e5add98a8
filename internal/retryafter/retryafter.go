// Package retryafter reads the HTTP header Retry-After.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Of returns how long a host asks a client to wait, in seconds or until a date. It is 0 if the host does not say.
func Of(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if until, err := http.ParseTime(value); err == nil {
		return max(time.Until(until), 0)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // too many give the most, and anything else none
	return time.Duration(seconds) * time.Second
}
