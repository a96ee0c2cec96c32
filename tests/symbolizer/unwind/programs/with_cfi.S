// One function for each shape of CFI. None of them is ever run.
#include "function.inc"

#ifdef DEBUG_FRAME
.cfi_sections .debug_frame
#endif

function two_exits
  .cfi_startproc
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_offset rbx, -16
pushed:
  sub $320776, %rsp
  .cfi_adjust_cfa_offset 320776
large_frame:
  jz second_exit
  .cfi_remember_state
  add $320776, %rsp
  pop %rbx
  .cfi_def_cfa_offset 8
  .cfi_restore rbx
first_exit:
  ret
  .cfi_restore_state
second_exit:
  ud2
  .cfi_endproc
after_two_exits:
  .fill 20, 1, 0xcc

function only_cie_row
  .cfi_startproc
  ret
  .cfi_endproc

function thread_start
  .cfi_startproc
  .cfi_undefined rip
  hlt
  .cfi_endproc

function realigned
  .cfi_startproc
  .cfi_def_cfa r10, 0
  nop
realigned_body:
  .cfi_escape 0x10, 6, 2, 0x76, 0           // bp at bp+0
  .cfi_escape 0x10, 3, 2, 0x76, 0x70        // bx at bp-16
  .cfi_escape 0x0f, 3, 0x76, 0x78, 0x06     // CFA = *(bp-8)
  nop
realigned_return:
  .cfi_def_cfa rsp, 8
  ret
  .cfi_endproc

function saved_sp
  .cfi_startproc
  .cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8
  nop
indexed_sp:
  .cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8
  nop
after_expression:
  .cfi_def_cfa_register rsp
  ret
  .cfi_endproc

function like_vfork
  .cfi_startproc
  .cfi_def_cfa_offset 0
  .cfi_register rip, rdi
  nop
like_longjmp:
  .cfi_def_cfa rdi, 0
  .cfi_register rsp, r8
  .cfi_register rip, rdx
  nop
  .cfi_endproc

function bp_in_register
  .cfi_startproc
  .cfi_register rbp, r9
  nop
bx_far_away:
  .cfi_same_value rbp
  .cfi_offset rbx, -40000
  nop
moved_return_address:
  .cfi_offset rip, -16
  nop
strange_expression:
  .cfi_offset rip, -8
  .cfi_escape 0x0f, 4, 0x77, 8, 0x06, 0x06
  nop
  .cfi_endproc

function marked_trampoline
  .cfi_startproc
  .cfi_signal_frame
  mov $15, %eax
  syscall
  .cfi_endproc

function stack_switch
  .cfi_startproc
  .cfi_signal_frame
  .cfi_def_cfa rbp, 16
  nop
  .cfi_endproc
