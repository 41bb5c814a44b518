package standing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/story"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/master"
)

const (
	// maxCrashes is how many of a job's masters may end with no result.
	maxCrashes = 4
	// jobVersion starts a job's file. Every later release must read this one.
	jobVersion = "ringmr job 1\n"
	// The exit statuses of mrlaunch that the manager has to know.
	statusFailed, statusStopped = 1, 75
)

// record is what is stored of a job. Fields may be added, but none renamed or given another meaning.
type record struct {
	Job
	Submission wire.Submission
	// Version is the wire.Version of its program, if it has one of its own.
	Version string
}

type job struct {
	record
	// link is that of its master, while it has or awaits one.
	link            *wire.Link
	started, killed bool
	story           story.Story
	// over is closed once it has ended, or the cluster has stopped it.
	over chan struct{}
}

func (j *job) poolName() string { return fmt.Sprint(j.ID, ".", j.Submission.Runs) }

func (m *manager) path(j *job, name string) string {
	return filepath.Join(m.dir, "jobs", strconv.Itoa(j.ID), name)
}

func writeSynced(path string, data []byte) error {
	_ = os.Remove(path + ".new") // as a rule, there is none
	file, err := output.Extend(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (m *manager) store(j *job) error {
	encoded := bytes.NewBufferString(jobVersion)
	return cmp.Or(gob.NewEncoder(encoded).Encode(j.record), writeSynced(m.path(j, "job"), encoded.Bytes()))
}

func readRecord(path string) (r record, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	data, known := bytes.CutPrefix(data, []byte(jobVersion))
	if !known {
		return r, errors.New("it is not in a format that this release knows")
	}
	return r, gob.NewDecoder(bytes.NewReader(data)).Decode(&r)
}

func (m *manager) loadJobs() error {
	dirs, err := os.ReadDir(filepath.Join(m.dir, "jobs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, dir := range dirs {
		j := &job{over: make(chan struct{})}
		j.ID, _ = strconv.Atoi(dir.Name())
		m.lastID = max(m.lastID, j.ID)
		path := m.path(j, "job")
		var err error
		if j.record, err = readRecord(path); err != nil {
			m.console.Warn("%s is passed over: %v", path, err)
			continue
		}
		if m.jobs[j.ID] = j; j.Ended() {
			close(j.over)
		} else {
			j.State, j.Master, j.Progress = Queued, "", ""
		}
	}
	return err
}

func (m *manager) submit(r Request) (*job, error) {
	s := r.Submission
	s.Hosts = m.pool.Seeing(r.Witnesses)
	hosts, _ := m.pool.Status()
	room := int64(0)
	for _, h := range hosts {
		if slices.Contains(s.Hosts, h.Name) {
			room = max(room, h.ForMasters)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var queues []string
	for _, q := range m.inventory.Queues {
		queues = append(queues, q.Name)
	}
	switch s.Queue = cmp.Or(s.Queue, queues[0]); {
	case m.closing:
		return nil, ErrDown
	case !slices.Contains(queues, s.Queue):
		return nil, errors.New(config.Suggest(fmt.Sprintf("there is no queue %q", s.Queue), s.Queue, queues))
	case len(s.Hosts) == 0:
		return nil, errors.New("no host of the cluster sees the job's input and output as this one does: submit it from the host that ran `mrlaunch up`")
	case max(s.MasterMemory, mem.MinMaster) > room:
		return nil, fmt.Errorf("no host that sees the job's files keeps more than %s for masters: raise `memory`, or lower `master_memory`", humanize.IBytes(uint64(room)))
	}
	for _, other := range m.jobs {
		if other.Output == s.Output && !other.Ended() && !s.Direct {
			return nil, fmt.Errorf("job %d is writing %s", other.ID, s.Output)
		}
	}
	m.lastID++
	j := &job{over: make(chan struct{})}
	j.Submission, j.Job = s, Job{ID: m.lastID, Name: s.Name, Queue: s.Queue, Priority: s.Priority, State: Queued, Output: s.Output, Submitted: time.Now().UTC()}
	err := os.MkdirAll(m.path(j, ""), 0o700)
	if r.Program != nil {
		j.Version, err = wire.Version(), cmp.Or(err, writeSynced(m.path(j, "program"), r.Program))
	}
	if err = cmp.Or(err, m.store(j)); err != nil {
		return nil, err
	}
	m.jobs[j.ID] = j
	m.start(j)
	return j, nil
}

// start gives a job masters until one has a result.
func (m *manager) start(j *job) {
	j.started = true
	m.running.Go(func() {
		defer close(j.over)
		for crashes := 1; ; crashes++ {
			ended, exited, err := m.runMaster(j)
			m.mu.Lock()
			again := m.conclude(j, ended, exited, err, crashes)
			if m.mu.Unlock(); !again {
				return
			}
		}
	})
}

func (m *manager) runMaster(j *job) (ended *wire.Ended, exited wire.Exited, err error) {
	var program []byte
	if j.Version != "" && j.Version != wire.Version() {
		return nil, exited, errors.New("its program is built on another version of ringmr than the cluster now is: build it and submit it again, and it goes on")
	} else if j.Version != "" {
		program, err = os.ReadFile(m.path(j, "program"))
	}
	log, logErr := os.OpenFile(m.path(j, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err = cmp.Or(err, logErr); err != nil {
		return nil, exited, err
	}
	defer log.Close()
	m.mu.Lock()
	j.Submission.Runs++
	if err = m.store(j); err != nil || j.killed || m.closing {
		m.mu.Unlock()
		return nil, exited, err
	}
	link := m.pool.RunMaster(j.poolName(), j.Submission, program)
	j.link = link
	m.mu.Unlock()
	defer link.Close()
	for message, err := link.Receive(); err == nil; message, err = link.Receive() {
		m.mu.Lock()
		switch message := message.(type) {
		case wire.Granted:
			j.State, j.Master = Running, message.Host.Name
		case wire.Progress:
			var since story.Story
			if j.Progress = message.Line; json.Unmarshal(message.Story, &since) == nil {
				j.story.Extend(since)
			}
		case wire.Printed:
			_, _ = log.WriteString(console.Escape(message.Text)) // a full disk must not stop the job
		case wire.Ended:
			ended = &message
		case wire.Exited:
			if exited = message; ended == nil && j.State == Running {
				_, _ = fmt.Fprintf(log, "lost the master on %s: %s\n", j.Master, console.Escape(message.Reason))
			}
		}
		m.mu.Unlock()
	}
	return ended, exited, nil
}

// conclude reports whether the job needs another master.
func (m *manager) conclude(j *job, ended *wire.Ended, exited wire.Exited, err error, crashes int) (again bool) {
	j.link, j.State, j.Master, j.Progress = nil, Queued, "", ""
	if exited.OverMemory {
		err = fmt.Errorf("the job's master ended, as %s: raise `master_memory`", exited.Reason)
	}
	stopped := ended == nil || ended.Status == statusStopped
	switch {
	case !stopped:
		var result Job
		_ = json.Unmarshal(ended.Result, &result) // a master of this version wrote it
		j.State, j.Status, j.Seconds, j.Counters, j.Error = result.State, ended.Status, result.Seconds, result.Counters, result.Error
	case j.killed:
		j.State, j.Status, j.Error = Killed, statusStopped, "it was killed; submitted again, it goes on from what it has saved"
	case err != nil:
		j.State, j.Status, j.Error = Failed, statusFailed, err.Error()
	case m.closing:
		return false
	case crashes < maxCrashes:
		return true
	default:
		j.State, j.Status, j.Error = Failed, statusFailed, fmt.Sprintf("lost the job's master %d times, the last with: %s", crashes, exited.Reason)
	}
	j.story = story.Story{Started: j.story.Started} // it is read again if anyone asks
	j.Submission = wire.Submission{}                // the environment may hold secrets
	if err := errors.Join(m.store(j), os.RemoveAll(m.path(j, "program"))); err != nil {
		m.console.Warn("job %d: %v", j.ID, err)
	}
	return false
}

// stop has a job's master save and end, and kills one that takes too long.
func (m *manager) stop(j *job, kill bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if j.killed = j.killed || kill; j.link != nil {
		link := j.link
		link.Send(wire.Warned{Why: "stopped by the cluster"})
		time.AfterFunc(master.HaltTime+wire.Lease, func() { link.Send(wire.Stop{}) })
	}
}

func (m *manager) sendLog(ctx context.Context, j *job, follow bool, send func([]byte) error) error {
	log, err := os.OpenFile(m.path(j, "log"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := log.Read(buffer)
		switch {
		case n > 0:
			err = send(buffer[:n])
		case err == io.EOF && !follow:
			return nil
		case err == io.EOF:
			select {
			case <-j.over:
				follow = false
			case <-time.After(200 * time.Millisecond):
			}
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}
