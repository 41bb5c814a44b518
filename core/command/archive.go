package command

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/lazy"
)

// These are far above any software environment, and stop an archive that is a bomb.
const (
	maxEntries  = 1 << 22
	maxUnpacked = 256 << 30
)

var archiveSuffix = lazy.Regexp(`(?i)\.(zip|tgz|tar|tar\.(gz|bz2|xz|zst))$`)

// ArchiveStem returns an archive's name without its suffix, and whether it is one.
func ArchiveStem(name string) (string, bool) {
	return archiveSuffix().ReplaceAllString(name, ""), archiveSuffix().MatchString(name)
}

// unpacker writes nothing outside its root, whatever names and links an archive has.
type unpacker struct {
	*os.Root
	entries, bytes int64
}

func unpack(archive *io.SectionReader, name, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u, name := &unpacker{Root: root}, strings.ToLower(name)
	if strings.HasSuffix(name, ".zip") || strings.HasSuffix(name, ".jar") {
		return u.zip(archive)
	}
	buffered := bufio.NewReaderSize(archive, feedSize)
	stream := io.Reader(buffered)
	if codec := compression.ByPath(strings.Replace(name, ".tgz", ".gz", 1)); codec != nil {
		if stream, err = codec.Open(buffered); err != nil {
			return err
		}
	}
	return u.tar(stream)
}

func (u *unpacker) tar(stream io.Reader) error {
	for entries := tar.NewReader(stream); ; {
		h, err := entries.Next()
		switch {
		case err == io.EOF:
			_, err = io.Copy(io.Discard, stream) // a checksum comes last
			return err
		case err != nil:
		case h.Typeflag == tar.TypeLink:
			err = u.Link(h.Linkname, h.Name)
		case h.Typeflag == tar.TypeSymlink:
			err = u.add(h.Name, h.FileInfo(), strings.NewReader(h.Linkname))
		case h.Typeflag != tar.TypeXGlobalHeader:
			err = u.add(h.Name, h.FileInfo(), entries)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) zip(archive *io.SectionReader) error {
	entries, err := zip.NewReader(archive, archive.Size())
	if err != nil {
		return err
	}
	for _, f := range entries.File {
		content, err := f.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(u.add(f.Name, f.FileInfo(), content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) add(name string, info fs.FileInfo, content io.Reader) error {
	if u.entries, u.bytes = u.entries+1, u.bytes+min(info.Size(), maxUnpacked+1); u.entries > maxEntries || u.bytes > maxUnpacked {
		return fmt.Errorf("an archive may hold %d files and %d GiB at most", maxEntries, maxUnpacked>>30)
	}
	name = filepath.Clean(name)
	if info.IsDir() {
		return u.MkdirAll(name, 0o700)
	}
	if err := u.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink == 0 {
		return save(u.OpenFile, name, 0o600|info.Mode()&0o100, content)
	}
	target, err := io.ReadAll(io.LimitReader(content, unix.PathMax))
	return cmp.Or(err, u.Symlink(string(target), name))
}
