// Package metrics answers in Prometheus's text format, version 0.0.4.
//
// It stands in for Prometheus's client, whose packages take about a millisecond
// to initialise. Every start would pay that, though few are ever scraped.
package metrics

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Metric is the series of one name, one for each set of label values. It is safe for concurrent use.
type Metric struct {
	name, help, kind string
	labels           []string

	mu     sync.Mutex
	series map[string]*series // by their labels, as written
}

type series struct {
	sum   float64
	count int
	// within counts, for each of bucketBounds, the values up to it.
	within [len(bucketBounds)]int
}

// bucketBounds are the usual ones for the seconds that a request takes.
var bucketBounds = [...]float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

const histogram = "histogram"

// Counter returns a metric whose values only rise.
func Counter(name, help string, labels ...string) *Metric {
	return newMetric("counter", name, help, labels)
}

// Gauge returns a metric that describes the present.
func Gauge(name, help string, labels ...string) *Metric {
	return newMetric("gauge", name, help, labels)
}

// Histogram returns a metric of durations in seconds. It needs at least one label.
func Histogram(name, help string, labels ...string) *Metric {
	return newMetric(histogram, name, help, labels)
}

func newMetric(kind, name, help string, labels []string) *Metric {
	return &Metric{name: name, help: help, kind: kind, labels: labels, series: map[string]*series{}}
}

// Add adds to the series with these values, one for each label, and returns m. A histogram observes the amount.
func (m *Metric) Add(amount float64, labelValues ...string) *Metric {
	pairs := make([]string, len(m.labels))
	for i, label := range m.labels {
		pairs[i] = label + "=" + quote(labelValues[i])
	}
	key := strings.Join(pairs, ",")
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.series[key]
	if s == nil {
		s = &series{}
		m.series[key] = s
	}
	s.sum += amount
	s.count++
	for i, bound := range bucketBounds {
		if amount <= bound {
			s.within[i]++
		}
	}
	return m
}

// quote uses the format's three escapes, which are fewer than Go's.
func quote(value string) string {
	value = strings.ReplaceAll(strings.ToValidUTF8(value, "\uFFFD"), `\`, `\\`)
	value = strings.ReplaceAll(value, `"`, `\"`)
	return `"` + strings.ReplaceAll(value, "\n", `\n`) + `"`
}

// Write answers a scrape with these metrics, and those of the process.
func Write(w http.ResponseWriter, all ...*Metric) {
	var text bytes.Buffer
	for _, m := range slices.Concat(all, ofProcess()) {
		m.write(&text)
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = text.WriteTo(w) // a scraper that has left needs no answer
}

func (m *Metric) write(text *bytes.Buffer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.series) == 0 {
		return
	}
	fmt.Fprintf(text, "# HELP %s %s\n# TYPE %s %s\n", m.name, m.help, m.name, m.kind)
	sample := func(suffix, labels string, value float64) {
		if labels != "" {
			labels = "{" + labels + "}"
		}
		fmt.Fprintf(text, "%s%s%s %s\n", m.name, suffix, labels, strconv.FormatFloat(value, 'f', -1, 64))
	}
	for _, labels := range slices.Sorted(maps.Keys(m.series)) {
		s := m.series[labels]
		if m.kind != histogram {
			sample("", labels, s.sum)
			continue
		}
		for i, bound := range bucketBounds {
			sample("_bucket", fmt.Sprintf(`%s,le="%g"`, labels, bound), float64(s.within[i]))
		}
		sample("_bucket", labels+`,le="+Inf"`, float64(s.count))
		sample("_sum", labels, s.sum)
		sample("_count", labels, float64(s.count))
	}
}
