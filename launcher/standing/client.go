package standing

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
)

// ManagerArgument comes before the cluster's directory, as the arguments of its manager's process.
const ManagerArgument = "--ringmr-manager"

// ErrDown means that no manager answers.
var ErrDown = errors.New("the cluster is not up")

// RefusedError is the manager's answer to a request that is wrong.
type RefusedError struct{ Problem string }

func (e RefusedError) Error() string { return e.Problem }

func readCredentials(dir string) (c credentials, err error) {
	path := filepath.Join(dir, credentialsName)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, fmt.Errorf("%w: there is no %s", ErrDown, path)
	} else if err == nil && info.Mode().Perm()&0o077 != 0 {
		return c, RefusedError{path + " is open to other users, who could run programs as you: `chmod 600` it, and take the cluster down and up"}
	}
	text, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(text, &c) != nil || c.Credentials == nil || len(c.Credentials.Key) != ed25519.PrivateKeySize) {
		err = RefusedError{path + " is not a cluster's credentials"}
	}
	return c, err
}

// Ask makes a request of the cluster in dir, and writes any text that comes back.
func Ask(dir string, r Request, text io.Writer) (reply Reply, err error) {
	c, err := readCredentials(dir)
	if err != nil {
		return reply, err
	}
	if _, _, dead := proc.Fate(c.Manager); dead {
		return reply, fmt.Errorf("%w: its manager has died, and `mrlaunch up` starts another", ErrDown)
	}
	// Taking a cluster down is how it gets another version.
	if c.Version != wire.Version() && r.Verb != Down {
		return reply, RefusedError{fmt.Sprintf("the cluster speaks version %s of ringmr's protocol, and this program %s: build both from the same ringmr, and take the cluster down and up", c.Version, wire.Version())}
	}
	stream, err := transport.Dial(context.Background(), transport.Config{Host: "this host", Credentials: c.Credentials}, c.Address)
	if err != nil {
		return reply, fmt.Errorf("%w, or these are not its credentials: %w", ErrDown, err)
	}
	defer stream.Close()
	err = gob.NewEncoder(stream).Encode(r)
	for replies := gob.NewDecoder(stream); err == nil; {
		reply = Reply{}
		if err = replies.Decode(&reply); err != nil {
			break
		} else if reply.Error != "" {
			return reply, RefusedError{reply.Error}
		} else if reply.Text == nil {
			return reply, nil
		}
		_, err = text.Write(reply.Text)
	}
	return reply, fmt.Errorf("%w, or these are not its credentials: lost its manager: %w", ErrDown, err)
}

// Start starts a manager for dir unless one answers, and reports whether it did.
func Start(dir string) (started bool, err error) {
	if _, err := Ask(dir, Request{Verb: Status}, nil); !errors.Is(err, ErrDown) {
		return false, err
	}
	old, _ := readCredentials(dir)
	if _, alive, _ := proc.Fate(old.Manager); alive {
		return false, fmt.Errorf("the cluster's manager, %s, runs but does not answer", old.Manager)
	}
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700), os.RemoveAll(filepath.Join(dir, credentialsName))); err != nil {
		return false, err
	}
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{os.Args[0], ManagerArgument, dir}, Stderr: log, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	ready, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return false, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return false, fmt.Errorf("the cluster's manager did not start: see %s", log.Name())
	}
	return true, nil
}
