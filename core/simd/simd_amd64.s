//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MEMBERS sets AX to the mask of the 64 bytes at SI against the set in Y0.
#define MEMBERS \
	VMOVDQU   (SI), Y1    \
	VMOVDQU   32(SI), Y2  \
	VPSHUFB   Y1, Y0, Y3  \
	VPSHUFB   Y2, Y0, Y4  \
	VPCMPEQB  Y1, Y3, Y3  \
	VPCMPEQB  Y2, Y4, Y4  \
	VPMOVMSKB Y3, AX      \
	VPMOVMSKB Y4, BX      \
	SHLQ      $32, BX     \
	ORQ       BX, AX

// func mask(s *Set, p *byte, n int) uint64
TEXT ·mask(SB), NOSPLIT, $0-32
	CMPB ·hasAVX2(SB), $0
	JEQ  portable
	MOVQ p+8(FP), SI
	MOVQ n+16(FP), CX
	TESTQ CX, CX
	JEQ  portable

	// Reading past the text is harmless as long as it stays within a page.
	MOVL SI, AX
	ANDL $4095, AX
	CMPL AX, $4032
	JLS  vector
	CMPQ CX, $64
	JLT  portable

vector:
	MOVQ           s+0(FP), DX
	VBROADCASTI128 (DX), Y0
	MEMBERS
	MOVL    $64, BX
	CMPQ    CX, BX
	CMOVQGT BX, CX
	BZHIQ   CX, AX, AX
	MOVQ    AX, ret+24(FP)
	VZEROUPPER
	RET

portable:
	JMP ·maskPortable(SB)

#define POSITION(slot) \
	TZCNTQ AX, BX \
	ADDL   R8, BX \
	MOVL   BX, slot(R10) \
	BLSRQ  AX, AX

// func positions(s *Set, dst *uint32, p *byte, n int, base uint32) int
TEXT ·positions(SB), NOSPLIT, $0-48
	CMPB           ·hasAVX2(SB), $0
	JEQ            portable
	MOVQ           s+0(FP), DX
	MOVQ           dst+8(FP), DI
	MOVQ           p+16(FP), SI
	MOVQ           n+24(FP), CX
	MOVL           base+32(FP), R8
	VBROADCASTI128 (DX), Y0
	JMP            test

block:
	MEMBERS
	POPCNTQ AX, R9
	MOVQ    DI, R10
	LEAQ    (DI)(R9*4), DI

	// Storing a fixed number, wanted or not, keeps the branch predictable.
store:
	POSITION(0)
	POSITION(4)
	POSITION(8)
	POSITION(12)
	POSITION(16)
	POSITION(20)
	LEAQ 24(R10), R10
	JNE  store
	ADDQ $64, SI
	ADDL $64, R8

test:
	SUBQ $64, CX
	JGE  block
	SUBQ dst+8(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+40(FP)
	VZEROUPPER
	RET

portable:
	JMP ·positionsPortable(SB)

// func prefetch(base unsafe.Pointer, offsets []int)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), DI
	MOVQ offsets_base+8(FP), SI
	MOVQ offsets_len+16(FP), CX
	JMP  test

next:
	MOVQ       (SI), AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $8, SI

test:
	DECQ CX
	JGE  next
	RET

// ABSORB adds the block in Y4, under the keys in Y3, to the lanes in Y2.
#define ABSORB \
	VPADDQ   Y4, Y2, Y2  \
	VPXOR    Y3, Y4, Y4  \
	VPSRLQ   $32, Y4, Y5 \
	VPMULUDQ Y4, Y5, Y5  \
	VPADDQ   Y5, Y2, Y2

// func digest(data *byte, bounds, buckets *uint32, n int) uint64
TEXT ·digest(SB), NOSPLIT, $0-40
	CMPB    ·hasAVX2(SB), $0
	JEQ     portable
	MOVQ    data+0(FP), DI
	MOVQ    bounds+8(FP), R8
	MOVQ    buckets+16(FP), R9
	MOVQ    n+24(FP), R10
	VMOVDQU ·wordKeys(SB), Y0
	VMOVDQU ·keySteps(SB), Y1
	LEAQ    ·tailMasks(SB), R11
	XORL    R12, R12
	XORL    CX, CX
	JMP     test

record:
	MOVL    (R8)(CX*4), SI
	MOVL    4(R8)(CX*4), BX
	VPXOR   Y2, Y2, Y2
	VMOVDQA Y0, Y3

block:
	VMOVDQU (DI)(SI*1), Y4
	ADDQ    $32, SI
	CMPQ    SI, BX
	JGE     last
	ABSORB
	VPADDQ  Y1, Y3, Y3
	JMP     block

last:
	SUBQ         BX, SI
	VPAND        (R11)(SI*1), Y4, Y4
	ABSORB
	VEXTRACTI128 $1, Y2, X4
	VPADDQ       X4, X2, X2
	VMOVQ        X2, AX
	VPEXTRQ      $1, X2, BX
	MOVL         (R9)(CX*4), DX
	ADDQ         DX, AX
	XORQ         ·mixKeys(SB), AX
	XORQ         ·mixKeys+8(SB), BX
	MULQ         BX
	XORQ         DX, AX
	ADDQ         AX, R12
	INCQ         CX

test:
	CMPQ CX, R10
	JLT  record
	MOVQ R12, ret+32(FP)
	VZEROUPPER
	RET

portable:
	JMP ·digestPortable(SB)

// func scatter(memory *byte, cursors *Cursor, data *byte, bounds, buckets *uint32, n int) int
TEXT ·scatter(SB), NOSPLIT, $0-56
	CMPB ·hasAVX2(SB), $0
	JEQ  portable
	MOVQ memory+0(FP), R11
	MOVQ cursors+8(FP), R12
	MOVQ data+16(FP), R13
	MOVQ bounds+24(FP), R8
	MOVQ buckets+32(FP), R9
	MOVQ n+40(FP), R10
	XORL CX, CX
	JMP  test

record:
	MOVL (R9)(CX*4), DX
	SHLQ $4, DX
	MOVL (R8)(CX*4), SI
	MOVL 4(R8)(CX*4), BX
	SUBL SI, BX
	MOVL Cursor_Room(R12)(DX*1), AX
	SUBL BX, AX
	CMPL AX, $32
	JLT  done
	MOVL AX, Cursor_Room(R12)(DX*1)
	INCL Cursor_Records(R12)(DX*1)
	MOVQ Cursor_At(R12)(DX*1), DI
	LEAQ (DI)(BX*1), AX
	MOVQ AX, Cursor_At(R12)(DX*1)
	ADDQ R11, DI
	ADDQ R13, SI
	LEAQ 32(DI)(BX*1), DX
	XORL AX, AX

	// The lines that the bucket's next record will fill are cold, so they are loaded now.
block:
	VMOVDQU    (SI)(AX*1), Y0
	VMOVDQU    Y0, (DI)(AX*1)
	PREFETCHT1 32(DX)(AX*1)
	ADDQ       $32, AX
	CMPQ       AX, BX
	JLT        block
	INCQ       CX

test:
	CMPQ CX, R10
	JLT  record

done:
	MOVQ CX, ret+48(FP)
	VZEROUPPER
	RET

portable:
	JMP ·scatterPortable(SB)
