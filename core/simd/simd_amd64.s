//go:build !purego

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
