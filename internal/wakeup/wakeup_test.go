package wakeup

import "testing"

func TestSendsToABusyReceiverWakeItOnce(t *testing.T) {
	signal := New()
	for sends := range 4 {
		for range sends {
			signal.Send()
		}
		wakeups := 0
		for ; len(signal) > 0; wakeups++ {
			<-signal
		}
		if want := min(sends, 1); wakeups != want {
			t.Errorf("%d sends woke the receiver %d times, want %d", sends, wakeups, want)
		}
	}
}
