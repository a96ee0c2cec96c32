#include "cli/push/poster.h"

#include <absl/strings/escaping.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/lazy_library.h"
#include "base/secret_file.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/push/header_file.h"

namespace wick {
namespace {

constexpr size_t kMostReplyBytes = size_t{64} << 10;

// It brings two dozen libraries with it, whose loading would slow the start of every other command.
void* libcurl() {
  static void* const library = ::dlopen("libcurl.so.4", RTLD_LAZY);
  return library;
}

#define LIBCURL(name) WICK_FUNCTION_IN(libcurl(), curl_##name)

template <typename Handle, typename Returned = void>
using Owned = std::unique_ptr<Handle, Returned (*)(Handle*)>;

struct Transfer {
  uint64_t tag = 0;
  std::vector<std::string> secrets;
  std::string reply;
  std::array<char, CURL_ERROR_SIZE> error{};
  Owned<curl_slist> headers{nullptr, LIBCURL(slist_free_all)};
  Owned<CURL> handle{LIBCURL(easy_init)(), LIBCURL(easy_cleanup)};

  void add_header(const std::string& line) {
    headers.reset(LIBCURL(slist_append)(headers.release(), line.c_str()));
  }
};

size_t take_reply(char* bytes, size_t /*one*/, size_t size, void* transfer) {
  std::string& reply = static_cast<Transfer*>(transfer)->reply;
  reply.append(bytes, std::min(size, kMostReplyBytes - reply.size()));
  return size;
}

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  LIBCURL(url_get)(url, part, &text, 0);
  const Owned<void> owned(text, LIBCURL(free));
  return text == nullptr ? "" : text;
}

// The libcurl of a release cannot know where this distribution keeps them. Empty if it has none.
std::string host_authorities() {
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (::access(file, R_OK) == 0) return file;
  }
  return "";
}

Result<> authorize(const Endpoint& endpoint, Transfer& transfer) {
  if (!endpoint.token_file.empty()) {
    transfer.secrets = {WICK_TRY(read_secret(endpoint.token_file))};
    transfer.add_header("Authorization: Bearer " + transfer.secrets[0]);
  } else if (!endpoint.password_file.empty()) {
    const std::string password = WICK_TRY(read_secret(endpoint.password_file));
    transfer.secrets = {absl::Base64Escape(endpoint.user + ":" + password), password};
    transfer.add_header("Authorization: Basic " + transfer.secrets[0]);
  }
  if (endpoint.header_file.empty()) return {};
  std::vector<std::string> taken = endpoint.headers;
  if (!transfer.secrets.empty()) taken.emplace_back("Authorization:");
  const FileHeaders headers = WICK_TRY(read_headers(endpoint.header_file, taken));
  for (const std::string& line : headers.lines) transfer.add_header(line);
  transfer.secrets.insert(transfer.secrets.end(), headers.secrets.begin(), headers.secrets.end());
  return {};
}

}  // namespace

struct Poster::State {
  Endpoint endpoint;
  Owned<CURLM, CURLMcode> multi{LIBCURL(multi_init)(), LIBCURL(multi_cleanup)};
  std::map<CURL*, std::unique_ptr<Transfer>> transfers;
};

Result<std::string> endpoint_url(const std::string& base, std::string_view path) {
  if (libcurl() == nullptr)
    return fail("cannot load libcurl",
                "keep lib/wick/ beside the directory that holds wick, or install libcurl4");
  const Owned<CURLU> url(LIBCURL(url)(), LIBCURL(url_cleanup));
  const bool is_parsed = LIBCURL(url_set)(url.get(), CURLUPART_URL, base.c_str(), 0) == CURLUE_OK;
  if (const std::string scheme = url_part(url.get(), CURLUPART_SCHEME);
      !is_parsed || (scheme != "http" && scheme != "https"))
    return fail("the server's URL is not valid",
                "write it as in http://localhost:4040 or https://profiles.example.com");
  if (!(url_part(url.get(), CURLUPART_USER) + url_part(url.get(), CURLUPART_PASSWORD) +
        url_part(url.get(), CURLUPART_QUERY))
           .empty()) {
    return fail("the server's URL has a user, a password or a query, which anyone on this host could read",
                "use --token-file, or --user with --password-file");
  }
  std::string whole = url_part(url.get(), CURLUPART_PATH);
  while (whole.ends_with('/')) whole.pop_back();
  if (!whole.ends_with(path)) whole += path;
  LIBCURL(url_set)(url.get(), CURLUPART_PATH, whole.c_str(), 0);
  return url_part(url.get(), CURLUPART_URL);
}

Poster::Poster(std::unique_ptr<State> state) : state_(std::move(state)) {}
Poster::Poster(Poster&&) noexcept = default;
Poster::~Poster() = default;

Result<Poster> Poster::create(Endpoint endpoint) {
  for (const std::string& file : {endpoint.ca_file, endpoint.certificate_file, endpoint.key_file}) {
    if (!file.empty() && ::access(file.c_str(), R_OK) != 0)
      return fail_errno("cannot read " + printable(file));
  }
  for (const std::string& file : {endpoint.token_file, endpoint.password_file, endpoint.header_file}) {
    if (std::error_code ignored; std::filesystem::is_fifo(file, ignored))
      return fail(printable(file) + " is a pipe, but is read again for each request", "give a file");
  }
  if (endpoint.ca_file.empty()) endpoint.ca_file = host_authorities();
  if (LIBCURL(global_init)(CURL_GLOBAL_DEFAULT) != CURLE_OK) return fail("cannot start libcurl");
  Transfer trial;
  WICK_CHECK(authorize(endpoint, trial));
  return Poster(std::make_unique<State>(std::move(endpoint)));
}

Result<> Poster::start(uint64_t tag, const std::string& body) {
  const Endpoint& endpoint = state_->endpoint;
  auto transfer = std::make_unique<Transfer>(tag);
  for (const std::string& header : endpoint.headers) transfer->add_header(header);
  transfer->add_header("Expect:");
  transfer->add_header("User-Agent: wick/" + std::string(version()));
  WICK_CHECK(authorize(endpoint, *transfer));

  CURL* const handle = transfer->handle.get();
  const auto set = [handle](CURLoption option, auto value) { LIBCURL(easy_setopt)(handle, option, value); };
  set(CURLOPT_URL, endpoint.url.c_str());
  set(CURLOPT_HTTPHEADER, transfer->headers.get());
  set(CURLOPT_POSTFIELDS, body.data());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  set(CURLOPT_TIMEOUT_MS, std::chrono::ceil<std::chrono::milliseconds>(endpoint.timeout).count());
  set(CURLOPT_WRITEFUNCTION, take_reply);
  set(CURLOPT_WRITEDATA, transfer.get());
  set(CURLOPT_ERRORBUFFER, transfer->error.data());
  if (!endpoint.ca_file.empty()) set(CURLOPT_CAINFO, endpoint.ca_file.c_str());
  if (!endpoint.certificate_file.empty()) set(CURLOPT_SSLCERT, endpoint.certificate_file.c_str());
  if (!endpoint.key_file.empty()) set(CURLOPT_SSLKEY, endpoint.key_file.c_str());
  if (LIBCURL(multi_add_handle)(state_->multi.get(), handle) != CURLM_OK)
    return fail("cannot start a request");
  state_->transfers.emplace(handle, std::move(transfer));
  return {};
}

PostReply Poster::wait() {
  CURLM* const multi = state_->multi.get();
  const CURLMsg* done = nullptr;
  for (int count = 0;
       LIBCURL(multi_perform)(multi, &count), (done = LIBCURL(multi_info_read)(multi, &count)) == nullptr;)
    LIBCURL(multi_poll)(multi, nullptr, 0, 1000, nullptr);
  CURL* const handle = done->easy_handle;
  const CURLcode outcome = done->data.result;
  LIBCURL(multi_remove_handle)(multi, handle);
  const std::unique_ptr<Transfer> transfer = std::move(state_->transfers.extract(handle).mapped());

  PostReply reply{.tag = transfer->tag, .body = std::move(transfer->reply)};
  curl_off_t seconds = 0;
  LIBCURL(easy_getinfo)(handle, CURLINFO_RESPONSE_CODE, &reply.status);
  LIBCURL(easy_getinfo)(handle, CURLINFO_RETRY_AFTER, &seconds);
  reply.retry_after = std::chrono::seconds(seconds);
  const char* type = nullptr;
  LIBCURL(easy_getinfo)(handle, CURLINFO_CONTENT_TYPE, &type);
  reply.is_html = type != nullptr && std::string_view(type).starts_with("text/html");
  // A status stands even if the rest of the reply was cut off.
  if (reply.status < 200)
    reply = {reply.tag, 0,
             transfer->error[0] != '\0' ? transfer->error.data() : LIBCURL(easy_strerror)(outcome)};
  hide_secrets(std::move(transfer->secrets), reply.status / 100 == 2, reply.body);
  return reply;
}

}  // namespace wick
