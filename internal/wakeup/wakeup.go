// Package wakeup tells a goroutine that it has work, without waiting for it.
package wakeup

// A Signal has one receiver, which reads it as a channel. Whatever is sent
// while the receiver is busy wakes it once.
type Signal chan struct{}

// New returns a signal that has not been sent.
func New() Signal { return make(Signal, 1) }

// Send wakes the receiver. It does not block.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default: // the work is already asked for
	}
}
