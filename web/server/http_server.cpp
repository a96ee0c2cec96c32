#include "web/server/http_server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/text.h"

namespace wick {
namespace {

// A browser opens connections that it may never use, and each holds a thread for some seconds.
constexpr size_t kThreads = 32;

constexpr size_t kMostBodyBytes = size_t{1} << 20;

// With its headers, of which the library would hold any amount.
constexpr size_t kMostRequestBytes = 2 * kMostBodyBytes;

// A connection that gives no more than one request may take. The library has set the socket's timeouts.
class LimitedStream : public httplib::Stream {
 public:
  explicit LimitedStream(FILE* connection) : connection_(connection) {}

  ssize_t read(char* bytes, size_t size) override {
    if (read_ > kMostRequestBytes) return -1;
    const size_t count = std::fread(bytes, 1, size, connection_);
    read_ += count;
    return std::ferror(connection_) != 0 ? -1 : static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, size_t size) override {
    return TEMP_FAILURE_RETRY(::send(socket(), bytes, size, MSG_NOSIGNAL));
  }
  [[nodiscard]] bool is_readable() const override { return true; }
  [[nodiscard]] bool is_writable() const override { return true; }
  [[nodiscard]] socket_t socket() const override { return ::fileno(connection_); }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

 private:
  FILE* connection_;  // For its buffer: the library reads headers a byte at a time.
  size_t read_ = 0;
};

// Answers one request of a limited size on each connection.
class LimitedServer : public httplib::Server {
  // Newer versions of the library also take the addresses and ports of both ends, which nothing here uses.
  template <typename... Rest>
  bool process(httplib::Stream& stream, Rest&&... rest) {
    if constexpr (requires { this->process_request(stream, rest...); }) {
      return process_request(stream, rest...);
    } else {
      return process_request(stream, "", 0, "", 0, rest...);
    }
  }

  bool process_and_close_socket(socket_t socket) override {
    const std::unique_ptr<FILE, int (*)(FILE*)> connection(::fdopen(socket, "r"), std::fclose);
    if (!connection) return ::close(socket) == 0;
    LimitedStream stream(connection.get());
    bool is_closed = false;
    const bool answered = process(stream, true, is_closed, [](httplib::Request& request) {
      // The library has no other way to turn these off, and its Brotli takes seconds for a megabyte.
      request.headers.erase("Accept-Encoding");
      request.ranges.clear();
    });
    ::shutdown(socket, SHUT_RDWR);
    return answered;
  }
};

// A percent sign without two hexadecimal digits after it stays as it is.
std::string form_decoded(absl::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const absl::string_view digits = text.substr(i + 1, 2);
    if (text[i] == '%' && digits.size() == 2 && std::ranges::all_of(digits, absl::ascii_isxdigit)) {
      decoded += static_cast<char>(std::stoi(std::string(digits), nullptr, 16));
      i += 2;
    } else {
      decoded += text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

HttpRequest to_request(const httplib::Request& request) {
  return {request.path, request.params, request.get_header_value("Host"),
          request.get_header_value("Authorization")};
}

void send_reply(HttpReply reply, httplib::Response& response) {
  response.status = reply.status;
  response.body = std::move(reply.body);
  response.headers = {{"Content-Type", reply.content_type},
                      {"Cache-Control", "no-store"},
                      {"Cross-Origin-Resource-Policy", "same-origin"},
                      {"Referrer-Policy", "no-referrer"},
                      {"X-Content-Type-Options", "nosniff"},
                      {"X-Frame-Options", "DENY"}};
  response.headers.insert(reply.headers.begin(), reply.headers.end());
}

HttpReply reply_to_post(const httplib::Request& request, const httplib::ContentReader& read,
                        const std::function<HttpReply(const HttpRequest&)>& answer) {
  std::string body;
  const auto take = [&body](const char* bytes, size_t size) {
    return body.append(bytes, size).size() <= kMostBodyBytes;
  };
  if (request.is_multipart_form_data() || !read(take))
    return {.status = 413, .body = "the body must be URL-encoded parameters, of at most 1 MiB\n"};
  HttpRequest posted = to_request(request);
  posted.parameters.merge(parse_form(body));
  return answer(posted);
}

}  // namespace

Result<ListenAddress> parse_listen_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "localhost" : text.substr(0, colon);
  if (host == "localhost") host = "127.0.0.1";
  const bool is_v6 = host.starts_with('[') && host.ends_with(']');
  if (is_v6) host = host.substr(1, host.size() - 2);
  uint32_t port = 0;
  in6_addr bytes{};
  if (!absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX ||
      ::inet_pton(is_v6 ? AF_INET6 : AF_INET, host.c_str(), &bytes) != 1) {
    return fail(fmt::format("--listen {} is not a valid address and port", quote(text)),
                "write it as in 8080, 127.0.0.1:8080, [::1]:8080, or 0.0.0.0:8080 for every interface");
  }
  return ListenAddress{host, static_cast<uint16_t>(port),
                       is_v6 ? IN6_IS_ADDR_LOOPBACK(&bytes) : bytes.s6_addr[0] == IN_LOOPBACKNET};
}

std::multimap<std::string, std::string> parse_form(const std::string& body) {
  std::multimap<std::string, std::string> parameters;
  for (const absl::string_view field : absl::StrSplit(body, '&', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(field, absl::MaxSplits('=', 1));
    parameters.emplace(form_decoded(parts.first), form_decoded(parts.second));
  }
  return parameters;
}

std::string HttpRequest::parameter(const std::string& name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

std::vector<std::string> HttpRequest::all(const std::string& name) const {
  std::vector<std::string> values;
  for (auto [at, end] = parameters.equal_range(name); at != end; ++at) values.push_back(at->second);
  return values;
}

bool HttpRequest::is_on(const std::string& name) const {
  const std::string value = absl::AsciiStrToLower(parameter(name));
  return !value.empty() && value != "0" && value != "false" && value != "no" && value != "off";
}

Result<> serve_http(const ListenAddress& address, const std::function<Result<>(uint16_t)>& listening,
                    const std::function<HttpReply(const HttpRequest&)>& answer) {
  LimitedServer server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server.set_tcp_nodelay(true).set_write_timeout(std::chrono::seconds(60));
  // The library's SO_REUSEPORT would let two servers share a port.
  socket_t listener = -1;
  server.set_socket_options([&listener](socket_t socket) {
    const int on = 1;
    ::setsockopt(listener = socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  server.set_pre_routing_handler([&answer](const httplib::Request& request, httplib::Response& response) {
    if (request.method == "POST" && request.path.size() < 64)
      return httplib::Server::HandlerResponse::Unhandled;
    send_reply(request.method == "GET" || request.method == "HEAD"
                   ? answer(to_request(request))
                   : HttpReply{.status = 405, .body = "use GET\n", .headers = {{"Allow", "GET, HEAD, POST"}}},
               response);
    return httplib::Server::HandlerResponse::Handled;
  });
  // The library matches this with std::regex, which needs stack for each character: hence the short paths.
  server.Post(".*", [&answer](const httplib::Request& request, httplib::Response& response,
                              const httplib::ContentReader& read) {
    send_reply(reply_to_post(request, read, answer), response);
  });

  int port = address.port;
  if (port == 0 ? (port = server.bind_to_any_port(address.host)) < 0
                : !server.bind_to_port(address.host, port)) {
    return fail_errno(fmt::format("cannot listen on port {} of {}", address.port, address.host),
                      "give --listen another port, or 0 for any free one");
  }
  ::listen(listener, SOMAXCONN);  // The library's queue holds five, and a sixth client waits a second.
  WICK_CHECK(listening(static_cast<uint16_t>(port)));
  server.listen_after_bind();
  return fail_errno("cannot accept connections");
}

}  // namespace wick
