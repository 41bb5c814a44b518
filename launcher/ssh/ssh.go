// Package ssh starts this program as a daemon on another host, through the
// system's ssh, so that the user's keys, agent and configuration apply.
package ssh

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
)

const (
	// A jump host drops logins at random once ten are unauthenticated, so they
	// are limited, and those dropped are tried again.
	maxLogins = 32
	tries     = 6
	// A host has this many times its timeout to get from login to a running daemon.
	startPatience = 6
	// closeGrace is how long a daemon has to stop its containers.
	closeGrace = 5 * time.Second
)

var logins = make(chan struct{}, maxLogins)

// Settings is the [ssh] table.
type Settings struct {
	User string
	Port int
	// Options are each passed with -o.
	Options []string
	Timeout time.Duration
}

// Patience is how long a host has to get its daemon running.
func (s Settings) Patience() time.Duration { return startPatience * s.Timeout }

func (s Settings) arguments(host string) []string {
	arguments := []string{"-T"}
	if s.User != "" {
		arguments = append(arguments, "-l", s.User)
	}
	if s.Port != 0 {
		arguments = append(arguments, "-p", strconv.Itoa(s.Port))
	}
	defaults := []string{
		"BatchMode=yes", fmt.Sprint("ConnectTimeout=", math.Ceil(s.Timeout.Seconds())),
		"ServerAliveInterval=5", "ServerAliveCountMax=2", "RemoteCommand=none", "ClearAllForwardings=yes",
	}
	// Of two values for an option, ssh takes the first.
	for _, options := range [][]string{s.Options, defaults} {
		for _, option := range options {
			arguments = append(arguments, "-o", option)
		}
	}
	// The login shell may be csh, and gets nothing that it could misread.
	return append(arguments, "--", host, "exec /bin/sh")
}

// Session is a running daemon.
type Session struct {
	Link   *wire.Link
	cmd    *exec.Cmd
	kill   context.CancelFunc
	stderr node.Tail
}

// Start starts a daemon on host. An error has ssh's own message.
func Start(ctx context.Context, host string, settings Settings) (*Session, error) {
	p, err := ownProgram()
	if err != nil {
		return nil, err
	}
	select {
	case logins <- struct{}{}:
		defer func() { <-logins }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for try := 1; ; try++ {
		s, err := start(ctx, p, host, settings)
		if err == nil || try == tries || !strings.Contains(err.Error(), "_exchange_identification") || ctx.Err() != nil {
			return s, err
		}
		time.Sleep(rand.N(50 * time.Millisecond << try))
	}
}

func start(ctx context.Context, p program, host string, settings Settings) (*Session, error) {
	life, kill := context.WithCancel(context.Background())
	s := &Session{cmd: exec.CommandContext(life, "ssh", settings.arguments(host)...), kill: kill}
	// In a session of its own, ssh gets no Ctrl-C and cannot prompt.
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	s.cmd.Stderr, s.cmd.WaitDelay = &s.stderr, 200*time.Millisecond
	s.cmd.Cancel = func() error { return syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL) }
	stdin, inErr := s.cmd.StdinPipe()
	stdout, outErr := s.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, s.cmd.Start()); err != nil {
		kill()
		return nil, err
	}
	patience := settings.Patience()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no daemon started within %v", patience))
	defer cancel()
	spare := context.AfterFunc(ctx, kill)
	lines := bufio.NewReader(stdout)
	if !p.converse(stdin, lines) || !spare() {
		_ = stdin.Close() // ssh is ending anyway
		return nil, errors.Join(context.Cause(ctx), errors.New(s.Wait()))
	}
	s.Link = wire.NewLink(lines, stdin, true)
	return s, nil
}

// converse reports whether a daemon is ready. It passes over what rc files print.
func (p program) converse(stdin io.Writer, lines *bufio.Reader) bool {
	// A write fails only if ssh has ended, which reading shows too.
	_, _ = io.WriteString(stdin, p.script)
	for {
		line, err := lines.ReadSlice('\n')
		switch {
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return false
		case string(line) == Ready+"\n":
			return true
		case string(line) == send+"\n":
			_, _ = io.Copy(stdin, io.NewSectionReader(p.file, 0, p.size))
		}
	}
}

// Wait waits for ssh to end, as it does once the link has, and returns its last words.
func (s *Session) Wait() string {
	defer s.kill()
	defer time.AfterFunc(closeGrace, s.kill).Stop()
	_ = s.cmd.Wait() // its state says the same
	const enoughForACause = 2
	if words := s.stderr.LastWords(enoughForACause); words != "" {
		return words
	}
	return "ssh ended with " + s.cmd.ProcessState.String()
}

// Outlast waits for ssh, however long its daemon runs.
func (s *Session) Outlast() {
	defer s.kill()
	_ = s.cmd.Wait() // the pool hears from the daemon itself
}

// Kill ends ssh at once.
func (s *Session) Kill() { s.kill() }
