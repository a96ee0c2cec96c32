#include "analysis/query/frame_roles.h"

#include <re2/re2.h>

#include "analysis/reports/frame_owner.h"
#include "base/for_re2.h"
#include "profile/names.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using Code = FrameRole::Code;
using Origin = FrameRole::Origin;

// `number` is for a file.
FrameRole role_of_module(std::string_view path, uint32_t number) {
  if (is_kernel_module(path)) return {0, Code::kKernel, Origin::kStandard};
  if (is_script_module(path)) return {0, Code::kScript};
  const std::string_view name = module_name(path);
  if (name == "[anon]" || runtime_of_module(path) != nullptr) return {0, Code::kBorrowed};
  if (is_standard_module(name)) return {number, Code::kBorrowed, Origin::kStandard};
  // Such as that of [missing frames].
  if (path.starts_with('[')) return {0, Code::kNative, Origin::kInstalled};
  if (runtime_named_like(path) != nullptr) return {number, Code::kInterpreter, Origin::kStandard};
  const FrameOwner owner = owner_of_path(path);
  if (owner == FrameOwner::kStandard) return {number, Code::kBundled, Origin::kInstalled};
  static const RE2 system_libraries(R"((/usr)?/lib(32|64)?/([^/]+-linux-[^/]+/.*|[^/]+)\.so[.\d]*)");
  static const RE2 extensions(R"(.*\.(node|so[.\d]*))");
  const bool is_installed = (owner == FrameOwner::kPackage && RE2::FullMatch(for_re2(name), extensions)) ||
                            RE2::FullMatch(for_re2(path), system_libraries);
  return {number, Code::kNative, is_installed ? Origin::kInstalled : Origin::kApp};
}

}  // namespace

FrameRole FrameRoles::of(std::string_view function, std::string_view file, std::string_view module) {
  const auto [known, is_new] = modules_.try_emplace(absl::string_view(module.data(), module.size()));
  if (is_new) known->second = role_of_module(module, modules_.size());
  FrameRole role = known->second;
  if (level_ != FrameLevel::kApp || role.origin != Origin::kApp) return role;
  const FrameOwner owner = owner_of(function, file, module);
  // Code that a library makes from text has a name such as <string> in place of a file.
  const bool is_made = role.code == Code::kScript && (file.starts_with('<') || file.starts_with('['));
  if (owner == FrameOwner::kStandard || is_made) role.origin = Origin::kStandard;
  if (owner == FrameOwner::kPackage) role.origin = Origin::kInstalled;
  return role;
}

}  // namespace wick
