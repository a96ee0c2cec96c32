#include "daemon/kernel/btf_types.h"

#include <bpf/btf.h>
#include <unistd.h>

#include <algorithm>
#include <span>

namespace wick {
namespace {

const btf_type* find_type(const btf* types, const char* name, uint32_t kind) {
  const int id = btf__find_by_name_kind(types, name, kind);
  return id > 0 ? btf__type_by_id(types, id) : nullptr;
}

// Without typedefs and qualifiers. Null for void.
const btf_type* plain_type(const btf* types, uint32_t id) {
  const int plain = btf__resolve_type(types, id);
  return plain > 0 ? btf__type_by_id(types, plain) : nullptr;
}

bool has_member(const btf* types, const btf_type* type, std::string_view field) {
  if (type == nullptr || !btf_is_composite(type)) return false;
  return std::ranges::any_of(std::span(btf_members(type), btf_vlen(type)), [&](const btf_member& member) {
    const std::string_view name = btf__name_by_offset(types, member.name_off);
    return name.empty() ? has_member(types, plain_type(types, member.type), field) : name == field;
  });
}

}  // namespace

Result<BtfTypes> BtfTypes::read() {
  constexpr const char* kPath = "/sys/kernel/btf/vmlinux";
  if (::access(kPath, R_OK) != 0) {
    return fail(
        "this kernel has no BTF type information: /sys/kernel/btf/vmlinux is missing",
        "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as Debian's are; in a container, mount /sys");
  }
  btf* types = btf__parse_raw(kPath);
  if (types == nullptr) return fail_errno("cannot read the kernel's BTF type information");
  return BtfTypes(types);
}

void BtfTypes::Free::operator()(btf* types) const { btf__free(types); }

bool BtfTypes::has_field(const char* type, std::string_view field) const {
  return std::ranges::any_of(std::array{BTF_KIND_STRUCT, BTF_KIND_UNION}, [&](uint32_t kind) {
    return has_member(types_.get(), find_type(types_.get(), type, kind), field);
  });
}

bool BtfTypes::has_enumerator(const char* type, std::string_view name) const {
  const btf_type* found = find_type(types_.get(), type, BTF_KIND_ENUM);
  return found != nullptr &&
         std::ranges::any_of(std::span(btf_enum(found), btf_vlen(found)), [&](const struct btf_enum& value) {
           return btf__name_by_offset(types_.get(), value.name_off) == name;
         });
}

bool BtfTypes::has_function(const char* name) const {
  return find_type(types_.get(), name, BTF_KIND_FUNC) != nullptr;
}

// The kernel describes one as a pointer to a function, whose first parameter is not the tracepoint's.
std::string BtfTypes::arguments_of(std::string_view tracepoint) const {
  const btf* types = types_.get();
  const btf_type* alias =
      find_type(types, ("btf_trace_" + std::string(tracepoint)).c_str(), BTF_KIND_TYPEDEF);
  const btf_type* pointer = alias == nullptr ? nullptr : plain_type(types, alias->type);
  if (pointer == nullptr || !btf_is_ptr(pointer)) return {};
  const btf_type* function = plain_type(types, pointer->type);
  if (function == nullptr || !btf_is_func_proto(function) || btf_vlen(function) == 0) return {};
  std::string letters;
  for (const btf_param& parameter : std::span(btf_params(function), btf_vlen(function)).subspan(1)) {
    const btf_type* type = plain_type(types, parameter.type);
    letters += type != nullptr && btf_is_ptr(type) ? 'p' : 'n';
  }
  return letters;
}

}  // namespace wick
