package record

import "io"

// BlockHeader is the size of a Block when stored.
const BlockHeader = 16

// Block describes the records that follow it.
type Block struct {
	Bucket, Place, Records, Size uint32
}

// Put stores b at the start of dst.
func (b Block) Put(dst []byte) {
	le.PutUint32(dst[12:], b.Size)
	le.PutUint32(dst[8:], b.Records)
	le.PutUint32(dst[4:], b.Place)
	le.PutUint32(dst, b.Bucket)
}

// BlockReader reads the headers in a stream of blocks.
type BlockReader struct {
	io.Reader
	header [BlockHeader]byte
}

// Next returns the next header, or io.EOF. The caller reads the block's
// records before calling it again.
func (r *BlockReader) Next() (Block, error) {
	h := r.header[:]
	_, err := io.ReadFull(r.Reader, h)
	return Block{le.Uint32(h), le.Uint32(h[4:]), le.Uint32(h[8:]), le.Uint32(h[12:])}, err
}

// Records fills dst with the records of the current block.
func (r *BlockReader) Records(dst []byte) error {
	_, err := io.ReadFull(r.Reader, dst)
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}
