#include "daemon/stacks/subjects.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "daemon/stacks/kernel_path.h"

namespace wick {
namespace {

std::string file_in(const wick_subject_record& record) {
  const std::string path = path_in(record);
  if (record.path_is_whole == 0) return "..." + path;
  return path.empty() ? "/" : path;
}

// An abstract name starts with a 0, and may hold more. They are shown as `ss` shows them.
std::string unix_name(std::string_view bytes) {
  if (!bytes.starts_with('\0')) return std::string(bytes.substr(0, bytes.find('\0')));
  std::string name(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
  std::ranges::replace(name, '\0', '@');
  return name.empty() ? "@" : name;
}

std::string internet_name(std::string_view address, uint16_t port) {
  constexpr std::string_view kMappedIpv4("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  if (address.starts_with(kMappedIpv4)) address.remove_prefix(kMappedIpv4.size());
  const bool is_ipv6 = address.size() == sizeof(in6_addr);
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, address.data(), text.data(), text.size());
  const std::string host = is_ipv6 ? "[" + std::string(text.data()) + "]" : text.data();
  return port == 0 ? host : host + ":" + std::to_string(port);
}

}  // namespace

WaitSubject subject_in(const wick_subject_record& record) {
  if (record.kind == WICK_SUBJECT_FILE) return {.file = file_in(record)};
  const std::string_view bytes(record.path, record.path_size);
  return {.peer = record.kind == WICK_SUBJECT_UNIX ? unix_name(bytes) : internet_name(bytes, record.port),
          .peer_is_server = record.is_accepted == 0};
}

}  // namespace wick
