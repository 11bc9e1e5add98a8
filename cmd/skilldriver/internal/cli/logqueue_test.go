package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLogQueueLosesOnlyWhatIsNotRead(t *testing.T) {
	const lineSize, lines = 1024, 5 * maxQueuedLog / 1024
	for _, isRead := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			reader, writer := io.Pipe()
			lost, got := 0, make(chan []byte)
			q := newLogQueue(writer, func(_ io.Writer, count int) { lost += count })
			read := func() {
				all, _ := io.ReadAll(reader)
				got <- all
			}
			if isRead {
				go read()
			}
			began := time.Now()
			for range lines {
				fmt.Fprintln(q, strings.Repeat("x", lineSize-1))
			}
			if waited := time.Since(began); waited > logWait {
				t.Errorf("the writes waited for %v", waited)
			}
			if !isRead {
				go read()
			}
			q.flush()
			writer.Close()
			if written := len(<-got) / lineSize; written+lost != lines || isRead != (lost == 0) {
				t.Errorf("with a reader: %v; %d of %d lines were written, and %d lost", isRead, written, lines, lost)
			}
		})
	}
}
