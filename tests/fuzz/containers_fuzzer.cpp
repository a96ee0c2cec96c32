// Each of the files and file names in which the kubelet and the runtimes leave names.
#include "daemon/containers/formats.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

void check_names(const ContainerNames& names) {
  WICK_REQUIRE(names.pod.empty() == names.pod_namespace.empty());
  for (const std::string& name : {names.container, names.pod, names.pod_namespace}) {
    WICK_REQUIRE(name.size() <= 253);
    for (const char c : name) WICK_REQUIRE(c > ' ' && c <= 'z' && c != '/' && c != '<' && c != '\\');
  }
}

void check_runtime_name(std::string_view name) {
  for (const std::string_view pod : {"", "uid"})
    check_names(parse_runtime_name(name, pod).value_or(ContainerNames()));
}

}  // namespace

void fuzz(std::string_view input) {
  for (const auto& entry : {parse_container_log_name(input), parse_pod_log_name(input)}) {
    if (!entry) continue;
    check_names(entry->names);
    WICK_REQUIRE(input.find(entry->id) != std::string_view::npos);
  }
  check_runtime_name(input);
  check_names(parse_bundle(input).value_or(ContainerNames()));
  check_runtime_name(parse_json_field(input, "Name").value_or(""));
  const Result<> listed = parse_container_list(input, [](std::string_view id, std::string_view name) {
    WICK_REQUIRE(!id.empty());
    check_runtime_name(name);
  });
  WICK_REQUIRE(listed || listed.error().message.starts_with("it is n"));
  WICK_REQUIRE(parse_toml_field(input, "storage", "graphroot").find('\n') == std::string::npos);
  if (const auto account = parse_passwd(input, 1000)) WICK_REQUIRE(account->user.uid == 1000);
}

}  // namespace wick::test
