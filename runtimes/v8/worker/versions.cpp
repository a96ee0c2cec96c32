#include "runtimes/v8/worker/versions.h"

namespace wick {

// Each version is given by what it has changed.
std::optional<wick_v8_layout> layout_of_v8(uint32_t major, uint32_t minor, bool is_arm64) {
  constexpr uint8_t kNoType = 0xff;
  wick_v8_layout at{.function_shared = 24,
                    .shared_scope = 16,
                    .shared_script = 32,
                    .shared_number = 52,
                    .scope_flags = 12,
                    .scope_of_module = kNoType,
                    .bytecodes_positions = 32,
                    .bytecodes_data = 56,
                    .stream_header = static_cast<__u8>(is_arm64 ? 96 : 128),
                    .code_data = 16,
                    .code_positions = 24,
                    .code_flags = 48,
                    .code_size = 40,
                    .data_literals = 2,
                    .data_id = 5,
                    .data_shared = 6,
                    .data_inlinings = 7,
                    .maglev_safepoints_more = 8,
                    .position_flag_bits = 1,
                    .regexp_kind = 3,
                    .baseline_kind = 11,
                    .wasm_size = 32,
                    .wasm_index = 48};
  if (major == 10 && minor == 2) return at;  // Node.js 18

  at.bytecodes_data = 54;
  at.stream_code = 8;
  at.stream_header = 16;
  at.code_size = 56;
  at.wasm_size = 24;
  at.wasm_index = 44;
  if (major == 11 && minor == 3) return at;  // 20

  at.function_shared = 32;
  at.scope_of_module = 3;
  at.bytecodes_positions = 24;
  at.bytecodes_data = 64;
  at.stream_header = 32;
  at.code_data = 8;
  at.code_positions = 16;
  at.code_size = 52;
  at.baseline_kind = 10;
  if (major == 12 && minor == 4) return at;  // 22

  at.shared_scope = 24;
  at.shared_script = 40;
  at.shared_number = 60;
  at.scope_flags = 8;
  at.scope_has_positions_first = 1;
  at.scope_of_module = 5;
  at.code_flags = 52;
  at.code_size = 56;
  at.data_literals = 3;
  at.data_id = 6;
  at.data_shared = 7;
  at.data_inlinings = 8;
  at.wraps_shared = 1;
  at.safepoints_count = 4;
  at.maglev_safepoints_more = 4;
  at.wasm_size = 32;
  at.wasm_index = 56;
  if (major == 13 && minor == 6) return at;  // 24

  at.position_flag_bits = 2;
  at.regexp_kind = 4;
  at.baseline_kind = 11;
  if (major == 14 && minor == 6) return at;  // 26
  return std::nullopt;
}

}  // namespace wick
