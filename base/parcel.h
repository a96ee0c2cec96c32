// A message for a Unix socket: one run of bytes, and perhaps a descriptor.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/fd.h"

namespace wick {

class Parcel {
 public:
  Parcel(const char* bytes, size_t size) : data_{const_cast<char*>(bytes), size} {}
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  // A negative `fd` is left out.
  ssize_t send(int socket, int fd, int flags) {
    if (fd >= 0) {
      make_room();
      *rights() = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights()), &fd, sizeof fd);
    }
    return ::sendmsg(socket, &header_, flags);
  }

  // `attached` is left alone if no descriptor comes. If it is null, the kernel closes one that does.
  ssize_t receive(int socket, Fd* attached, int flags) {
    if (attached != nullptr) make_room();
    const ssize_t size = ::recvmsg(socket, &header_, flags);
    if (attached != nullptr && size > 0 && header_.msg_controllen != 0 && rights()->cmsg_type == SCM_RIGHTS) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights()), sizeof fd);
      attached->reset(fd);
    }
    return size;
  }

 private:
  cmsghdr* rights() { return reinterpret_cast<cmsghdr*>(control_.data()); }

  // Without the padding, which would hold a second descriptor.
  void make_room() {
    header_.msg_control = control_.data();
    header_.msg_controllen = CMSG_LEN(sizeof(int));
  }

  iovec data_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr header_{.msg_iov = &data_, .msg_iovlen = 1};
};

}  // namespace wick
