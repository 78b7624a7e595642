// Switching between stacks, on x86-64.
//
// The suite switches about a billion times. swapcontext makes a system call at each, and even the
// compiler's own setjmp makes a reduction take half as long again as this does.
#pragma once

#include <cstddef>

// A paused coroutine is its stack pointer. Its registers lie on top of its stack.
using Paused = void*;

constexpr int saved_registers = 6;  // those that a called function must keep

// Pauses the caller in `from`, and carries on where `to` paused.
[[gnu::naked, gnu::noipa]] static void switch_between(Paused* from, Paused to) {
  asm(R"(
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
  )");
}

// A coroutine that will begin `function`, which must never return. `stack` ends on 16 bytes.
static Paused new_coroutine(void (*function)(), char* stack, std::size_t size) {
  void** top = reinterpret_cast<void**>(stack + size);
  *--top = nullptr;  // in place of a return address, which aligns the stack as a call would
  *--top = reinterpret_cast<void*>(function);
  return top - saved_registers;
}
