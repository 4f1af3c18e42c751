#include "base/seccomp_program.h"

namespace papc {

uint32_t run_seccomp_program(std::string_view program, const seccomp_data& call) {
  const std::string_view data(reinterpret_cast<const char*>(&call), sizeof call);
  uint32_t accumulator = 0;
  for (size_t index = 0;; ++index) {
    sock_filter instruction{};
    program.copy(reinterpret_cast<char*>(&instruction), sizeof instruction, index * sizeof instruction);
    const auto jump_if = [&](bool condition) { index += condition ? instruction.jt : instruction.jf; };
    // clang-format off
    switch (instruction.code) {
      case BPF_LD | BPF_W | BPF_ABS: data.copy(reinterpret_cast<char*>(&accumulator), sizeof accumulator, instruction.k); break;
      case BPF_ALU | BPF_AND | BPF_K: accumulator &= instruction.k; break;
      case BPF_JMP | BPF_JA: index += instruction.k; break;
      case BPF_JMP | BPF_JEQ | BPF_K: jump_if(accumulator == instruction.k); break;
      case BPF_JMP | BPF_JGT | BPF_K: jump_if(accumulator > instruction.k); break;
      case BPF_JMP | BPF_JGE | BPF_K: jump_if(accumulator >= instruction.k); break;
      case BPF_RET | BPF_K: return instruction.k;
      default: return SECCOMP_RET_KILL_PROCESS;
    }
    // clang-format on
  }
}

}  // namespace papc
