// Hand-written functions without CFI. None of them is ever run.
#include "function.inc"

function _start
  call called_by_start
  mov $60, %eax
start_exits:
  syscall
called_by_start:
  ret

function saves_registers
  push %rbx
after_push:
  push %rbp
  sub $24, %rsp
in_body:
  movabs $0x1122334455667788, %rbx
in_loop:
  dec %rbx
  jnz in_loop
  call never_returns
  add $24, %rsp
  pop %rbp
after_pop:
  pop %rbx
at_return:
  ret

never_returns:
  push %rax
spinning:
  jmp spinning

function red_zone
  mov %rbx, -8(%rsp)
  xor %ebx, %ebx
saved_below_sp:
  mov -8(%rsp), %rbx
  ret

function destroys_bx
  cpuid
after_cpuid:
  ret

function overwrites_slot
  push %rbx
  xor %ebx, %ebx
  movl $0, 4(%rsp)
after_overwrite:
  pop %rbx
  ret

function variable_frame
  push %rbp
  mov %rsp, %rbp
  sub %rdi, %rsp
after_alloca:
  leave
after_leave:
  ret

function dispatches
  push %rbx
  jmp *%rdi
case_that_restores:
  xor %ebx, %ebx
  pop %rbx
  ret
case_that_does_not:
  add $8, %rsp
  ret

  .p2align 4
without_symbol:
  sub $8, %rsp
inside_without_symbol:
  add $8, %rsp
  ret

function unbalanced
  sub $40, %rsp
  ret

function depths_differ
  jz 1f
  push %rax
1:
  jmp *%rax

function switches_stack
  mov %rdi, %rsp
  ret

function aborts
  sub $72, %rsp
  call *0(%rip)
foreign_cold_block:
  mov %rax, %rdi
  call *%rax
  ud2

function bare_clone
  push %rax
  mov $56, %eax
  syscall
in_either_thread:
  pop %rcx
  ret

  .p2align 4
  .type part.cold, @function
part.cold:
  call *%rax
  ret

function realigns
  push %rbx
  mov %rsp, %rbx
  sub $0x7080, %rsp
  and $-4096, %rsp
kept_in_bx:
  mov %rbx, %r15
  xor %ebx, %ebx
kept_in_r15:
  mov %r15, %rsp
  pop %rbx
  ret

function keeps_sp_on_stack
  push %rbp
  mov %rsp, %rax
  and $-32, %rsp
  sub $32, %rsp
  mov %rax, 24(%rsp)
kept_on_stack:
  mov %rsp, %rbp
  push %rbx
  xor %ebx, %ebx
kept_at_bp:
  pop %rbx
  add $24, %rsp
  pop %rsp
back_on_old_stack:
  pop %rbp
  ret

function overwrites_old_sp
  mov %rsp, %rax
  and $-32, %rsp
  push %rax
  xor %eax, %eax
  mov %eax, 4(%rsp)
  pop %rsp
  ret

function points_bp_at_a_buffer
  push %rbp
  sub $32, %rsp
  mov %rsp, %rbp
beside_buffer:
  add $32, %rsp
  pop %rbp
  ret

function checks_canary
  push %rbx
  jne 1f
  pop %rbx
  ret
1:
  call *%rax
follows_failed_check:
  push %rbp
inside_next_function:
  call *%rax
  pop %rbp
  ret

  .p2align 4
  push %rbx
  call red_zone
runs_main:
  call *%rbx
after_main:
  call *0(%rip)
after_unknown_callee:
  call *%rax
  ud2

function serves_for_ever
  push %rbx
1:
  call *%rax
in_endless_loop:
  call *%rbx
  jmp 1b

function clones_a_thread
  xor %eax, %eax
  mov $56, %al
  syscall
tests_clones_result:
  test %eax, %eax
  jnz in_parent
  xor %ebp, %ebp
  pop %rdi
in_new_thread:
  call *%r9
  hlt
in_parent:
  ret

function like_vfork
  pop %rdx
  mov $58, %eax
waits_for_child:
  syscall
  push %rdx
after_vfork:
  ret

enters_fiber:
  push %rbp
  jmp *%rbx
leaves_fiber:
  xor %edi, %edi
  call *%rax
  hlt

function described_clone
  .cfi_startproc
  push %rbx
  .cfi_adjust_cfa_offset 8
  mov $435, %eax
  .cfi_endproc
clone_syscall:
  syscall
  test %rax, %rax
  jz clone_child
clone_return:
  ret
clone_child:
  .cfi_startproc
  .cfi_undefined rip
  hlt
  .cfi_endproc

  nop
free_trampoline:
  mov $15, %rax
  syscall

function before_trampoline
  ret
tight_trampoline:
  mov $15, %eax
  syscall
