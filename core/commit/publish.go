package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Publish makes the committed files the output.
func (t *Transaction) Publish() error {
	if exists(t.Log()) {
		name := logName
		if t.Direct {
			name += "-" + t.Run
		}
		if err := syncPath(t.Log()); err != nil {
			return err
		}
		if _, err := t.adopt(t.Log(), name); err != nil {
			return err
		}
	}
	publish := t.swap
	if t.Direct {
		publish = t.addFiles
	}
	if err := publish(); err != nil {
		return err
	}
	t.created = nil
	t.Abort(false)
	return nil
}

func (t *Transaction) swap() error {
	staged, old := t.path("new"), t.path("old")
	unsynced := []string{filepath.Join(staged, manifestName)}
	if exists(t.Events()) {
		if _, err := t.adopt(t.Events(), eventsName); err != nil {
			return err
		}
		unsynced = append(unsynced, filepath.Join(staged, eventsName))
	}
	if err := t.writeManifest(staged); err != nil {
		return err
	}
	if err := t.syncDirs(staged, unsynced...); err != nil {
		return err
	}
	// The output may have appeared, or gained a file, while the job ran.
	if err := t.Check(); err != nil {
		return err
	}
	replacing := exists(t.Path)
	if replacing {
		if err := t.inheritAccess(staged); err != nil {
			return err
		}
		if err := os.Rename(t.Path, old); err != nil {
			return err
		}
	}
	err := os.Rename(staged, t.Path)
	if err == nil {
		if err = t.syncParents(); err != nil {
			err = errors.Join(err, os.Rename(t.Path, staged))
		}
	}
	switch {
	case !replacing:
		return err
	case err != nil:
		return errors.Join(err, os.Rename(old, t.Path))
	}
	return removeOld(old)
}

// inheritAccess lets no one read the new output who could not read the old.
func (t *Transaction) inheritAccess(staged string) error {
	old, err := os.Stat(t.Path)
	if err != nil {
		return err
	}
	allowed := fs.ModePerm
	err = walkInfo(t.Path, func(_ string, info fs.FileInfo) error {
		allowed &= info.Mode() | 0o711
		return nil
	})
	if err != nil {
		return err
	}
	group := old.Sys().(*syscall.Stat_t).Gid
	return walkInfo(staged, func(path string, info fs.FileInfo) error {
		mode := info.Mode() & (allowed | ^fs.ModePerm)
		if path == staged {
			mode = old.Mode()
		}
		if info.Sys().(*syscall.Stat_t).Gid != group && os.Chown(path, -1, int(group)) != nil {
			mode &^= 0o070
		}
		if mode == info.Mode() {
			return nil
		}
		return os.Chmod(path, mode)
	})
}

func (t *Transaction) addFiles() error {
	for name := range t.files {
		to := filepath.Join(t.Path, name)
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		if exists(to) {
			return fmt.Errorf("%s exists", to)
		}
		if err := os.Rename(filepath.Join(t.path("new"), name), to); err != nil {
			return err
		}
	}
	return errors.Join(t.syncDirs(t.Path), t.syncParents())
}

// syncDirs syncs the output's directories under root, and any other paths.
// Done together, they share one commit of the file system's journal.
func (t *Transaction) syncDirs(root string, others ...string) error {
	var group errgroup.Group
	group.SetLimit(16)
	for dir := range t.dirs {
		others = append(others, filepath.Join(root, dir))
	}
	for _, path := range others {
		group.Go(func() error { return syncPath(path) })
	}
	return group.Wait()
}

func (t *Transaction) syncParents() error {
	err := syncPath(filepath.Dir(t.Path))
	for _, dir := range t.created {
		err = errors.Join(err, syncPath(filepath.Dir(dir)))
	}
	return err
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
