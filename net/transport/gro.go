package transport

import (
	"encoding/binary"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

// groSocket has the kernel hand over a run of datagrams as one, and splits them again.
// quic-go sends such runs, but would receive them one by one.
type groSocket struct {
	*net.UDPConn
	buffer [1 << 16]byte
	// The kernel puts the segments' size first, so no more room is needed than quic-go offers.
	room [128]byte

	rest, control []byte
	segment       int
	from          *net.UDPAddr
}

func newGROSocket(conn *net.UDPConn) *groSocket {
	if raw, err := conn.SyscallConn(); err == nil {
		// Where that is refused, every run has one datagram.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_UDP, unix.UDP_GRO, 1) })
	}
	return &groSocket{UDPConn: conn}
}

// ReadBatch is what quic-go's one reader calls.
func (s *groSocket) ReadBatch(messages []ipv4.Message, _ int) (n int, err error) {
	for len(s.rest) == 0 {
		if err := s.receive(); err != nil {
			return 0, err
		}
	}
	for ; n < len(messages) && len(s.rest) > 0; n++ {
		m, size := &messages[n], min(s.segment, len(s.rest))
		m.N, m.NN, m.Addr = copy(m.Buffers[0], s.rest[:size]), copy(m.OOB, s.control), s.from
		s.rest = s.rest[size:]
	}
	return n, nil
}

func (s *groSocket) receive() error {
	size, controlSize, _, from, err := s.ReadMsgUDP(s.buffer[:], s.room[:])
	if err != nil {
		return err
	}
	s.rest, s.control, s.segment, s.from = s.buffer[:size], s.room[:controlSize], size, from
	for rest := s.control; len(rest) >= unix.SizeofCmsghdr; {
		header, data, after, err := unix.ParseOneSocketControlMessage(rest)
		if err != nil {
			break
		}
		if rest = after; header.Level == unix.SOL_UDP && header.Type == unix.UDP_GRO && len(data) >= 4 {
			s.segment = max(int(binary.NativeEndian.Uint32(data)), 1)
		}
	}
	return nil
}
