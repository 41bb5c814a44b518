package standing

import (
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/page"
	"github.com/ringmr/ringmr/launcher/pool"
	"github.com/ringmr/ringmr/launcher/resume"
	"github.com/ringmr/ringmr/launcher/story"
	"github.com/ringmr/ringmr/net/identity"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

// maxRequest has room for any program.
const maxRequest = 1 << 30

type manager struct {
	dir     string
	console *console.Console
	program string
	down    chan struct{}
	page    *page.Server
	serving atomic.Int32
	running sync.WaitGroup // the jobs

	// changing is held while hosts are started or the cluster goes down.
	changing sync.Mutex
	settings map[string]string // with which each was

	mu        sync.Mutex
	pool      *pool.Pool // nil until the first Up
	inventory *config.Cluster
	jobs      map[int]*job
	lastID    int
	closing   bool
}

// Serve is the manager's process. It writes a byte to ready once it can be asked.
func Serve(dir string, out *console.Console, ready io.WriteCloser) (err error) {
	m := &manager{dir: dir, console: out, down: make(chan struct{}), jobs: map[int]*job{}, settings: map[string]string{}}
	if m.program, err = resume.BuildID(); err != nil {
		return err
	}
	if err := m.loadJobs(); err != nil {
		return err
	}
	if m.page, err = page.Serve(m.pageState); err != nil {
		return err
	}
	defer m.page.Close()
	endpoint, err := m.listen()
	if err != nil {
		return err
	}
	if _, err := ready.Write([]byte("\n")); err != nil || ready.Close() != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	select {
	case <-m.down:
	case <-signals:
		err = m.takeDown()
	}
	// Those who wait for a job get their answer first.
	for end := time.Now().Add(2 * time.Second); m.serving.Load() > 0 && time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
	}
	endpoint.Close()
	return err
}

// listen uses an authority of its own, so that nothing that runs on the hosts can pass for a client.
func (m *manager) listen() (*transport.Endpoint, error) {
	authority, err := identity.NewAuthority()
	if err != nil {
		return nil, err
	}
	own, ownErr := authority.Issue()
	client, clientErr := authority.Issue()
	name, nameErr := proc.OwnName()
	if err := errors.Join(ownErr, clientErr, nameErr); err != nil {
		return nil, err
	}
	endpoint, err := transport.Listen(transport.Config{Host: "the cluster's manager", Credentials: own, Transport: transport.TCP}, 0, m.serve)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(credentials{wire.Version(), name, endpoint.Address(), client}) // it is plain data
	path := filepath.Join(m.dir, credentialsName)
	defer os.Remove(path + name)
	// Of two managers that start at once, only one can make the link.
	return endpoint, cmp.Or(os.WriteFile(path+name, text, 0o600), os.Link(path+name, path))
}

func (m *manager) serve(stream transport.Stream) {
	m.serving.Add(1)
	defer m.serving.Add(-1)
	var r Request
	if gob.NewDecoder(io.LimitReader(stream, maxRequest)).Decode(&r) != nil {
		return
	}
	// A client says no more, so a read ends when it has gone.
	ctx, cancel := context.WithCancel(context.Background())
	go func() { _, _ = stream.Read(make([]byte, 1)); cancel() }()
	replies := gob.NewEncoder(stream)
	reply, err := m.answer(ctx, r, func(text []byte) error { return replies.Encode(Reply{Text: text}) })
	if err != nil {
		reply.Error = err.Error()
	}
	if replies.Encode(reply) == nil {
		<-ctx.Done() // closing first could cut the reply short
	}
	if r.Verb == Down && err == nil {
		close(m.down)
	}
}

func (m *manager) answer(ctx context.Context, r Request, text func([]byte) error) (reply Reply, err error) {
	m.mu.Lock()
	j, hosts := m.jobs[r.Job], m.pool
	m.mu.Unlock()
	switch {
	case r.Verb == Up:
		reply.Warnings, err = m.takeUp(ctx, r.File, r.Settings)
	case r.Verb == Down:
		err = m.takeDown()
	case r.Job != 0 && j == nil:
		err = fmt.Errorf("there is no job %d", r.Job)
	case r.Verb == Status:
	case hosts == nil:
		err = errors.New("the cluster is not up yet")
	case r.Verb == Submit:
		j, err = m.submit(r)
	case r.Verb == Drain:
		for _, name := range r.Hosts {
			if !hosts.Drain(name) {
				err = errors.Join(err, fmt.Errorf("no host %s is up", name))
			}
		}
	case j == nil:
		err = errors.New("jobs are numbered from 1")
	case r.Verb == Logs:
		err = m.sendLog(ctx, j, r.Follow, text)
	default:
		if r.Verb == Kill {
			m.stop(j, true)
		}
		select {
		case <-j.over:
		case <-ctx.Done():
		}
	}
	if reply.Cluster = m.status(); j != nil {
		reply.Job = reply.Cluster.Jobs[slices.IndexFunc(reply.Cluster.Jobs, func(other Job) bool { return other.ID == j.ID })]
	}
	return reply, err
}

// takeUp makes the cluster what its file says.
func (m *manager) takeUp(ctx context.Context, file string, settings []string) (warnings []string, err error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	inventory, err := config.LoadCluster(file, settings)
	if err != nil {
		return nil, err
	}
	options, _, err := pool.Place(inventory)
	hosts := m.pool
	switch options.Shared, options.Alone, options.Dir = true, false, m.dir; {
	case err != nil:
	case m.closing:
		err = ErrDown
	case hosts == nil:
		hosts, err = pool.New(options)
	case options.Transport != hosts.Transport || options.Network != hosts.Network:
		err = errors.New("`transport` and `network` change only while the cluster is down")
	}
	if err != nil {
		return nil, err
	}
	hosts.Configure(rm.Configure{Queues: inventory.Queues, Grace: inventory.Grace})
	stale := m.staleHosts(inventory)
	for i, failure := range hosts.Add(ctx, inventory.Hosts, func(error) bool { return false }) {
		if failure != nil {
			warnings = append(warnings, fmt.Sprintf("%s is left out: %v", inventory.Hosts[i].Name, failure))
		}
	}
	unreached := len(warnings)
	warnings = append(warnings, stale...)
	up, _ := hosts.Status()
	for _, h := range up {
		if h.Name != pool.OwnName && !slices.ContainsFunc(inventory.Hosts, func(listed config.Host) bool { return listed.Name == h.Name }) {
			hosts.Drain(h.Name)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pool, m.inventory = hosts, inventory; unreached == len(inventory.Hosts) {
		return warnings, errors.New("no host could be reached")
	}
	for _, id := range slices.Sorted(maps.Keys(m.jobs)) {
		if j := m.jobs[id]; !j.started && !j.Ended() {
			m.start(m.jobs[id])
		}
	}
	return warnings, nil
}

// staleHosts warns of those that run with other settings than the inventory's.
func (m *manager) staleHosts(inventory *config.Cluster) (warnings []string) {
	running := map[string]bool{}
	if m.pool != nil {
		up, _ := m.pool.Status()
		for _, h := range up {
			running[h.Name] = true
		}
	}
	for _, h := range inventory.Hosts {
		if settings := fmt.Sprint(h.CPUs, h.Memory, h.Scratch); !running[h.Name] {
			m.settings[h.Name] = settings
		} else if m.settings[h.Name] != settings {
			warnings = append(warnings, h.Name+" keeps its old `cpus`, `memory` and `scratch` until it has been drained, or the cluster taken down")
		}
	}
	return warnings
}

// takeDown has the jobs save their work. They go on at the next Up.
func (m *manager) takeDown() error {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.mu.Lock()
	jobs, again := slices.Collect(maps.Values(m.jobs)), m.closing
	m.closing = true
	if m.mu.Unlock(); again {
		return ErrDown
	}
	for _, j := range jobs {
		m.stop(j, false)
	}
	if m.running.Wait(); m.pool != nil {
		m.pool.Close()
	}
	return os.Remove(filepath.Join(m.dir, credentialsName))
}

func (m *manager) status() Cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := Cluster{Program: m.program, Page: m.page.URL, Directions: m.page.Directions(), Hosts: []Host{}, Queues: []Queue{}, Jobs: []Job{}}
	var up []pool.HostStatus
	var containers []rm.Container
	if m.pool != nil {
		up, containers = m.pool.Status()
	}
	byHost, byJob, byQueue, masters := map[string]Use{}, map[string]Use{}, map[string]Use{}, map[string]int{}
	add := func(uses map[string]Use, key string, u Use) {
		uses[key] = Use{uses[key].UsedCPUs + u.UsedCPUs, uses[key].UsedMemory + u.UsedMemory}
	}
	for _, held := range containers {
		if held.Master {
			masters[held.Node]++
			continue
		}
		add(byHost, held.Node, Use{held.CPUs, held.Memory})
		add(byJob, held.Job, Use{held.CPUs, held.Memory})
	}
	for _, id := range slices.Sorted(maps.Keys(m.jobs)) {
		j := m.jobs[id].Job
		j.Use = byJob[m.jobs[id].poolName()]
		if j.State == Queued {
			j.Progress = "waiting for room for its master"
		} else if j.State == Running && j.UsedCPUs == 0 && j.Progress != "" {
			j.Progress = "waiting for CPUs; " + j.Progress
		}
		add(byQueue, m.queueOf(j), j.Use)
		c.Jobs = append(c.Jobs, j)
	}
	if m.pool == nil {
		return c
	}
	total, isUp := rm.Resources{}, map[string]bool{}
	for _, h := range up {
		state := "up"
		if isUp[h.Name] = true; h.Draining {
			state = "draining"
		}
		if total.CPUs, total.Memory = total.CPUs+h.CPUs, total.Memory+h.Memory; h.CPUs > 0 {
			c.Hosts = append(c.Hosts, Host{h.Name, state, h.CPUs, h.Memory, byHost[h.Name], masters[h.Name]})
		}
	}
	for _, h := range m.inventory.Hosts {
		if !isUp[h.Name] {
			c.Hosts = append(c.Hosts, Host{Name: h.Name, State: "down"})
		}
	}
	percent := func(fraction float64) float64 { return math.Round(1000*fraction) / 10 }
	for _, q := range m.inventory.Queues {
		u := byQueue[q.Name]
		c.Queues = append(c.Queues, Queue{q.Name, percent(q.Share), percent(q.Ceiling), percent(rm.Resources{CPUs: u.UsedCPUs, Memory: u.UsedMemory}.Of(total)), u})
	}
	return c
}

func (m *manager) pageState(id, since int) (state page.State) {
	status := m.status()
	status.Page = ""
	state.Cluster, _ = json.Marshal(status) // it is plain data
	m.mu.Lock()
	defer m.mu.Unlock()
	j := m.jobs[id]
	if j == nil {
		return state
	}
	if j.Ended() && j.story.State != j.State { // the whole of it is with the output, unless that has been replaced
		if told, err := story.Read(commit.FindTraces(j.Output).Events); err == nil && (j.story.Started.IsZero() || told.Started.Equal(j.story.Started)) {
			j.story = *told
		}
	}
	j.story.Job, j.story.Output, j.story.State, j.story.Error = j.Name, j.Output, j.State, j.Error
	if state.Story = new(j.story.Since(since)); j.story.Counters == nil {
		state.Story.Counters = counter.Set{}
	}
	return state
}

// queueOf is the first for a job whose own has gone.
func (m *manager) queueOf(j Job) string {
	if m.inventory == nil || slices.ContainsFunc(m.inventory.Queues, func(q rm.Queue) bool { return q.Name == j.Queue }) {
		return j.Queue
	}
	return m.inventory.Queues[0].Name
}
