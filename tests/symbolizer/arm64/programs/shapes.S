// arm64 frames whose callers are known. The tests find instructions by these labels.
  .macro function name
  .globl \name
  .type \name, %function
\name:
  .endm

function signs
  .cfi_startproc
  hint 25  // paciasp
  .cfi_negate_ra_state
signs_prologue:
  stp x29, x30, [sp, #-48]!
  .cfi_def_cfa_offset 48
  .cfi_offset x29, -48
  .cfi_offset x30, -40
signs_body:
  bl imported
  ret
  .cfi_endproc

function large
  .cfi_startproc
  .cfi_def_cfa_offset 0x10000
  .cfi_offset x29, -0x10000
  .cfi_offset x30, -0xfff8
  ret
  .cfi_endproc

function clone
  .cfi_startproc
  mov x8, #220
clone_call:
  svc #0
  cbz x0, thread_start
clone_parent:
  ret
  .cfi_endproc
thread_start:
  .cfi_startproc
  .cfi_undefined x30
  blr x10
  .cfi_endproc

// The rest has no CFI.

function bare
  cbz x0, bare_return
  stp x29, x30, [sp, #-48]!
  mov x29, sp
bare_body:
  sub sp, sp, x1
bare_dynamic:
  bl also_imported
  mov sp, x29
  ldp x29, x30, [sp], #48
bare_return:
  ret

function unbalanced
  sub sp, sp, #16
  ret

function loses_its_caller
  mov x30, x1
  ret

  nop
trampoline:
  mov x8, #139
  svc #0
