// The options of `wick push`.
#include <absl/strings/ascii.h>

#include <memory>

#include "analysis/query/query.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/push/push.h"
#include "control/push_progress.h"
#include "profile/schema.h"

namespace wick {
namespace {

struct PushArguments {
  PushOptions options;
  std::string pyroscope;
  std::string parca;
  std::string otlp;
  std::string tenant;
  std::string since = "50m";  // Pyroscope takes nothing older than an hour.
  std::string timeout = "30s";
  std::string max_size = "1MiB";  // Above 2 MiB, Pyroscope's rate limit never lets a profile through.
  uint32_t max_samples = 16'000;
};

Result<Endpoint> to_endpoint(const PushArguments& given, const Protocol& protocol) {
  Endpoint endpoint = given.options.endpoint;
  endpoint.url = WICK_TRY(endpoint_url(given.pyroscope + given.parca + given.otlp, protocol.path));
  endpoint.headers = protocol.headers;
  if (!std::ranges::all_of(given.tenant, absl::ascii_isgraph))
    return fail("--tenant " + quote(given.tenant) + " has a space or a character that is not ASCII");
  if (!given.tenant.empty()) endpoint.headers.push_back("X-Scope-OrgID: " + given.tenant);
  if (endpoint.user.empty() != endpoint.password_file.empty())
    return fail("--user and --password-file must be given together");
  if (!endpoint.key_file.empty() && endpoint.certificate_file.empty())
    return fail("--key-file needs --cert-file");
  endpoint.timeout = WICK_TRY(parse_duration(given.timeout));
  if (endpoint.timeout.count() == 0) return fail("--timeout must be more than 0");
  return endpoint;
}

Result<Action> prepare_push(const PushArguments& given, const Daemons& daemons) {
  PushOptions options = given.options;
  if (!given.pyroscope.empty()) options.protocol = &pyroscope_protocol();
  if (!given.parca.empty()) options.protocol = &parca_protocol();
  if (!given.otlp.empty()) options.protocol = &otlp_protocol();
  if (options.protocol == nullptr)
    return fail("push needs --pyroscope, --parca or --otlp, with the server's URL");
  options.daemon = daemons[0];
  options.endpoint = WICK_TRY(to_endpoint(given, *options.protocol));
  if (options.state.empty()) options.state = default_push_state();
  options.since =
      WICK_TRY(parse_query({.since = given.since}, true, std::chrono::system_clock::now())).range.first();
  options.limits = {WICK_TRY(parse_size(given.max_size)), given.max_samples};
  if (options.limits.bytes < 16'000) return fail("--max-size must be at least 16kB");
  for (const std::string& key : options.kept_labels) {
    if (const LabelSpec label = label_spec(key);
        label.scope == LabelScope::kHost || label.pushed == Pushed::kNever)
      return fail("--keep-label cannot keep " + quote(key),
                  "name a label such as comm, thread, pid or waker");
  }
  std::set<std::string> kept(options.kept_labels.begin(), options.kept_labels.end());
  std::erase_if(kept, [](const std::string& key) { return label_spec(key).pushed == Pushed::kAlways; });
  options.kept_labels.assign(kept.begin(), kept.end());
  return [options] { return run_push(options).map([] { return 0; }); };
}

}  // namespace

Command push_command() {
  const auto given = std::make_shared<PushArguments>();
  PushOptions& own = given->options;
  Endpoint& endpoint = own.endpoint;
  return {"push",
          "Send the daemon's profiles to Pyroscope, Parca or an OTLP receiver",
          {{"--pyroscope", &given->pyroscope, "URL", "The Pyroscope server, such as http://localhost:4040"},
           {.names = "--parca",
            .variable = &given->parca,
            .type = "URL",
            .help = "The Parca server, such as http://localhost:7070",
            .excludes = {"--pyroscope"}},
           {.names = "--otlp",
            .variable = &given->otlp,
            .type = "URL",
            .help = "Experimental: OTLP/HTTP 1.10, such as http://localhost:4318",
            .excludes = {"--pyroscope", "--parca"}},
           {"--state", &own.state, "DIRECTORY", "Where to record what has been pushed",
            "~/.local/state/wick/push"},
           {"--since", &given->since, "TIME", "The time to push from, on the first run only", given->since},
           {"--once", &own.once, "", "Exit when nothing is left to push"},
           {"--tenant", &given->tenant, "NAME", "The tenant, sent as X-Scope-OrgID"},
           {"--token-file", &endpoint.token_file, "FILE", "A file with a bearer token"},
           {.names = "--user",
            .variable = &endpoint.user,
            .type = "NAME",
            .help = "The user for basic authentication",
            .excludes = {"--token-file"}},
           {"--password-file", &endpoint.password_file, "FILE", "A file with that user's password"},
           {"--header-file", &endpoint.header_file, "FILE",
            "A file with further HTTP headers, each a line such as X-Api-Key: 1234"},
           {"--ca-file", &endpoint.ca_file, "FILE", "Trust the CA certificates in this file"},
           {"--cert-file", &endpoint.certificate_file, "FILE", "A client certificate"},
           {"--key-file", &endpoint.key_file, "FILE", "The client certificate's private key"},
           {"--timeout", &given->timeout, "DURATION", "The time limit for one request", given->timeout},
           {"--max-size", &given->max_size, "SIZE", "Split profiles that are larger than this, uncompressed",
            given->max_size},
           {.names = "--max-samples",
            .variable = &given->max_samples,
            .type = "N",
            .help = "Split profiles with more samples than this",
            .shown_default = std::to_string(given->max_samples),
            .at_most = INT32_MAX},
           {"--keep-label", &own.kept_labels, "KEY",
            "Also send this label, such as container or comm; each value makes a series"},
           {"--no-parked", &own.no_parked, "", "Leave out the blocked time of threads that wait for work"},
           json_option(own.json)},
          [given](const Daemons& daemons) { return prepare_push(*given, daemons); },
          "It runs until it is stopped, and continues where it left off when it is restarted.",
          Hosts::kRefused,
          {{"Feed a Pyroscope server", "wick push --pyroscope http://localhost:4040"}}};
}

}  // namespace wick
