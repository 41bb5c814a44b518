package wire

import (
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestLeaseOutlastsIdlenessButNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		a, b := NewLink(near, near, true), NewLink(far, far, true)
		time.Sleep(5 * Lease)
		a.Send(Drop{Stage: 7})
		if m, err := b.Receive(); m != (Drop{Stage: 7}) {
			t.Errorf("got %v, %v", m, err)
		}
		a.Close()
		b.Close()

		near, far = net.Pipe()
		defer far.Close()
		start, cutOff := time.Now(), NewLink(near, near, true)
		if _, err := cutOff.Receive(); !errors.Is(err, ErrSilent) || time.Since(start) != Lease {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
