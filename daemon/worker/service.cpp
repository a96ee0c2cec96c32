// The worker process's side: confines itself, then answers requests until the daemon goes away.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "daemon/worker/channel.h"
#include "daemon/worker/file_cache.h"
#include "daemon/worker/messages.h"
#include "daemon/worker/sandbox.h"
#include "daemon/worker/worker.h"
#include "daemon/worker/worker_process.h"
#include "symbolizer/symbols/kernel_symbols.h"

namespace wick {
namespace {

// The daemon keeps the time.
constexpr Deadline kNever = Deadline::max();

class Service {
 public:
  Service(const Channel& channel, size_t cache_limit) : channel_(channel), files_(cache_limit) {}

  // Returns only with the error that ended the conversation.
  Result<> run() {
    while (true) {
      Fd file;
      const std::string message = WICK_TRY(channel_.receive(&file, kNever));
      const Request request = WICK_TRY(decode_request(message));
      if (request.kind == Request::Kind::kForget) {
        files_.forget(request.file_id);
      } else {
        Result<Reply> reply = answer(request, std::move(file));
        WICK_CHECK(
            channel_.send(encode(reply ? std::move(*reply) : Reply{.error = reply.error()}), -1, kNever));
      }
      if (!request.more_follow) files_.trim();
    }
  }

 private:
  Result<Reply> answer(const Request& request, Fd file) {
    if (request.kind == Request::Kind::kSymbolizeKernel) return symbolize_kernel(request);
    if (request.kind == Request::Kind::kSymbolize) return symbolize(request, std::move(file));
    const ElfFile elf = WICK_TRY(ElfFile::open(std::move(file)));
    return Reply{.table = WICK_TRY(compile_unwind_table(elf))};
  }

  Result<Reply> symbolize(const Request& request, Fd fd) {
    FileSymbolizer* file = files_.find(request.file_id);
    if (file == nullptr) {
      ElfFile elf = WICK_TRY(ElfFile::open(std::move(fd)));
      const OpenDebugPath open = [this](const DebugPath& path) {
        return ask_for({.wants_debug_file = path});
      };
      const auto detail = request.symbol_tables_only ? SymbolDetail::kSymbolTablesOnly : SymbolDetail::kFull;
      file = &files_.add(request.file_id,
                         std::make_unique<FileSymbolizer>(std::move(elf), request.path, open, detail));
    }
    FileSymbols result{.build_id = file->file().build_id()};
    std::ranges::copy_if(file->file().segments(), std::back_inserter(result.segments), &Segment::executable);
    for (const uint64_t offset : request.places)
      result.symbols.push_back(file->symbolize(FileOffset{offset}));
    return Reply{.symbols = std::move(result)};
  }

  Result<Reply> symbolize_kernel(const Request& request) {
    const auto in_own_text = [this](uint64_t address) { return kernel_->in_own_text(address); };
    if (!kernel_ || (request.kernel_generation != kernel_generation_ &&
                     !std::ranges::all_of(request.places, in_own_text))) {
      kernel_.reset();
      const Fd kallsyms = ask_for({.wants_kallsyms = true});
      if (!kallsyms) {
        return fail("kernel functions cannot be named: /proc/kallsyms cannot be opened",
                    "use a kernel built with CONFIG_KALLSYMS, and do not hide the file from Wick");
      }
      kernel_ = std::make_unique<KernelSymbols>(WICK_TRY(KernelSymbols::read(kallsyms.get())));
      kernel_generation_ = request.kernel_generation;
    }
    Reply reply;
    for (const uint64_t address : request.places)
      reply.symbols.symbols.push_back(kernel_->symbolize(address));
    return reply;
  }

  Fd ask_for(const Reply& question) {
    Fd file;
    if (!channel_.send(encode(question), -1, kNever) || !channel_.receive(&file, kNever)) ::_exit(0);
    return file;
  }

  const Channel& channel_;
  FileCache files_;
  std::unique_ptr<KernelSymbols> kernel_;
  uint64_t kernel_generation_ = 0;  // When kernel_ was read.
};

}  // namespace

std::optional<int> run_worker_if_asked(int argc, char** argv) {
  if (argc != 4 || argv[1] != kWorkerArgument) return std::nullopt;
  const size_t memory_limit = std::strtoull(argv[2], nullptr, 10);
  const size_t cache_limit = std::strtoull(argv[3], nullptr, 10);
  ::prctl(PR_SET_NAME, "wick-worker");
  std::set_new_handler([] { ::_exit(kWorkerOutOfMemory); });

  const Channel channel{Fd(kWorkerSocket)};
  Reply greeting;
  if (Result<> confined = enter_sandbox(kWorkerSocket, kWorkerLifeline, memory_limit); !confined) {
    greeting.error = confined.error();
  }
  if (!channel.send(encode(greeting), -1, kNever) || greeting.error) return 1;
  const Result<> ended = Service(channel, cache_limit).run();
  return ended.error().code == ECONNRESET ? 0 : 1;
}

}  // namespace wick
