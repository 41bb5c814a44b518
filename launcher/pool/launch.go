package pool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/starter"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
)

// JoinArgument comes before the path of a ticket, and perhaps a host's name, as the arguments of a daemon that a starter runs.
const JoinArgument = "--ringmr-join"

// stragglerPatience is how long the last daemons have once others have called.
const stragglerPatience = 15 * time.Second

// command is a starter's.
type command struct {
	name    string
	kill    context.CancelFunc
	failed  chan struct{}
	problem string
}

// launched is the commands that start some hosts. Not all starters carry stdin, so the
// program and a ticket lie in a private directory until the daemons have called.
type launched struct {
	lobby    *lobby
	dir      string
	err      error
	arrivals map[string]<-chan *wire.Link
	commands map[string]*command
	giveUps  []func()
}

func (p *Pool) launch(ctx context.Context, hosts []string) *launched {
	l := &launched{lobby: &p.lobby, arrivals: map[string]<-chan *wire.Link{}, commands: map[string]*command{}}
	ticket, err := p.ticket("")
	if l.err = cmp.Or(err, ctx.Err()); l.err == nil {
		l.dir, l.err = leaveTicket(p.Dir, ticket)
	}
	if l.err != nil {
		return l
	}
	p.locked(func() { p.litter = append(p.litter, l.dir) })
	for _, c := range p.Starter.Commands(hosts, []string{filepath.Join(l.dir, "mrlaunch"), JoinArgument, filepath.Join(l.dir, "ticket")}) {
		for _, host := range c.Hosts {
			arrives, giveUp := p.lobby.expect(host)
			l.arrivals[host], l.giveUps = arrives, append(l.giveUps, giveUp)
		}
		started := p.run(c)
		for _, host := range c.Hosts {
			l.commands[host] = started
		}
	}
	return l
}

func (p *Pool) run(c starter.Command) *command {
	life, kill := context.WithCancel(context.Background())
	started, printed := &command{name: c.Arguments[0], kill: kill, failed: make(chan struct{})}, new(node.Tail)
	cmd := exec.CommandContext(life, c.Arguments[0], c.Arguments[1:]...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(c.Unset, name)
	}), c.Set...)
	// In a session of its own it gets no Ctrl-C, which would end the daemons before they have saved.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = printed, printed, 200*time.Millisecond, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	p.locked(func() { p.commands = append(p.commands, started) })
	p.running.Go(func() {
		const enoughForACause = 4
		if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			started.problem = strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", started.name, err, printed.LastWords(enoughForACause)))
			close(started.failed)
		}
	})
	return started
}

func (l *launched) reach(ctx context.Context, h *host, settings config.Host) error {
	if l.err != nil {
		return l.err
	}
	c, started := l.commands[h.Name], time.Now()
	for ticks := time.Tick(time.Second); ; {
		select {
		case h.link = <-l.arrivals[h.Name]:
			return nil
		case <-c.failed:
			return errors.New(c.problem)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
		}
		l.lobby.mu.Lock()
		latest := l.lobby.latest
		l.lobby.mu.Unlock()
		if latest.After(started) && time.Since(latest) > stragglerPatience || latest.Before(started) && time.Since(started) > settings.SSH.Patience() {
			return fmt.Errorf("%s started no daemon there in time; the host must see %s and reach this one", c.name, filepath.Dir(l.dir))
		}
	}
}

func (*launched) reached(*host) {}

func (l *launched) finish() {
	for _, giveUp := range l.giveUps {
		giveUp()
	}
	if l.dir != "" {
		_ = os.Remove(filepath.Join(l.dir, "ticket")) // or else it goes with the directory
	}
}

// leaveTicket uses dir unless that is on a disk of this host's own, and the user's cache otherwise.
func leaveTicket(dir string, t wire.Ticket) (_ string, err error) {
	var fs unix.Statfs_t
	local := []int64{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC}
	if cache, err := os.UserCacheDir(); err == nil && unix.Statfs(dir, &fs) == nil && slices.Contains(local, fs.Type) {
		if cache = filepath.Join(cache, "ringmr"); os.MkdirAll(cache, 0o700) == nil && unix.Access(cache, unix.W_OK) == nil {
			dir = cache
			removeStale(cache)
		}
	}
	if dir, err = os.MkdirTemp(dir, "start-"); err != nil {
		return "", err
	}
	var encoded bytes.Buffer
	program, err := os.ReadFile("/proc/self/exe")
	// A process forked while the program is open for writing would keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err = cmp.Or(err, gob.NewEncoder(&encoded).Encode(t), os.WriteFile(filepath.Join(dir, "mrlaunch"), program, 0o700), os.WriteFile(filepath.Join(dir, "ticket"), encoded.Bytes(), 0o600))
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// removeStale clears up after launchers that were killed, once no allocation can still be running them.
func removeStale(cache string) {
	old, _ := filepath.Glob(filepath.Join(cache, "start-*"))
	for _, dir := range old {
		if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > 30*24*time.Hour {
			_ = os.RemoveAll(dir)
		}
	}
}

// ReadTicket is the daemon's side.
func ReadTicket(path string) (t wire.Ticket, err error) {
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&t)
	}
	return t, err
}
