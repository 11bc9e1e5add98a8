package metrics

import (
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func TestPrometheusReadsTheAnswer(t *testing.T) {
	const odd = "a\\b\"c\nd\té"
	answer := httptest.NewRecorder()
	Write(answer,
		Counter("uses_total", "Uses.", "type", "source").Add(1, "load", odd).Add(2, "load", odd).Add(1, "read", ""),
		Histogram("took_seconds", "Times.", "route").Add(0.01, "GET /").Add(60, "GET /"),
		Gauge("unset", "Nothing."),
	)
	if got := expfmt.ResponseFormat(answer.Header()).FormatType(); got != expfmt.TypeTextPlain {
		t.Errorf("the format is %v", got)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	got, err := parser.TextToMetricFamilies(answer.Body)
	if err != nil {
		t.Fatal(err)
	}
	if loads := got["uses_total"].GetMetric()[0]; loads.GetCounter().GetValue() != 3 || loads.GetLabel()[1].GetValue() != odd {
		t.Errorf("got %v", loads)
	}
	took := got["took_seconds"].GetMetric()[0].GetHistogram()
	if took.GetSampleCount() != 2 || took.GetSampleSum() != 60.01 {
		t.Errorf("got %v", took)
	}
	for bucket, want := range map[int]uint64{0: 0, 1: 1, 10: 1, 11: 2} {
		if got := took.GetBucket()[bucket]; got.GetCumulativeCount() != want {
			t.Errorf("got %v, want %d", got, want)
		}
	}
	if runtime.GOOS == "linux" {
		if bytes := got["process_resident_memory_bytes"].GetMetric()[0].GetGauge().GetValue(); bytes < 1<<20 || bytes > 1<<32 {
			t.Errorf("the process has %v bytes", bytes)
		}
	}
}
