// The worker process's side: confines itself, then answers requests until the daemon goes away.
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/units.h"
#include "symbolizer/locate/foreign_files.h"
#include "symbolizer/symbols/kernel_symbols.h"
#include "symbolizer/worker/channel.h"
#include "symbolizer/worker/file_cache.h"
#include "symbolizer/worker/kernel_generation.h"
#include "symbolizer/worker/messages.h"
#include "symbolizer/worker/resident_pages.h"
#include "symbolizer/worker/runtime_parsers.h"
#include "symbolizer/worker/sandbox.h"
#include "symbolizer/worker/worker.h"
#include "symbolizer/worker/worker_process.h"

namespace wick {
namespace {

[[noreturn]] void exit_for_lack_of_memory() { ::_exit(kWorkerOutOfMemory); }

// libelf and libdw report most failed allocations as missing information, which would pass for an answer.
template <typename Work>
auto with_enough_memory(const Work& work) {
  errno = 0;
  auto result = work();
  if (errno == ENOMEM) exit_for_lack_of_memory();
  return result;
}

class Service {
 public:
  Service(const Channel& channel, const RuntimeParsers& runtimes) : channel_(channel), runtimes_(runtimes) {}

  // Returns only with the error that ended the conversation.
  Result<> run() {
    while (true) {
      Fd file;
      const std::string message = WICK_TRY(channel_.receive(&file));
      const Request request = WICK_TRY(decode_request(message));
      if (request.kind == Request::Kind::kForget) {
        maps_->forget(request.file_id);
        files_.note_other_growth();
        files_.forget(request.file_id);
      } else {
        limit_heap(request.room.heap);
        set_file_page_limit(request.room.file_pages);
        cache_limit_ = request.room.cache;
        Result<Reply> reply = with_enough_memory([&] { return answer(request, std::move(file)); });
        WICK_CHECK(channel_.send(encode(reply ? std::move(*reply) : Reply{.error = reply.error()})));
      }
      if (!request.more_follow) files_.trim(cache_limit_);
    }
  }

 private:
  Result<Reply> answer(const Request& request, Fd file) {
    if (request.kind == Request::Kind::kSymbolizeKernel) return symbolize_kernel(request);
    if (request.kind == Request::Kind::kSymbolize) return symbolize(request, std::move(file));
    if (request.kind == Request::Kind::kFindBounds)
      return Reply{.bounds = find_bounds(*WICK_TRY(parsed(request, std::move(file))), request.places)};
    if (request.kind == Request::Kind::kSymbolizeJit) return symbolize_jit(request, unpark(std::move(file)));
    const ElfFile elf = WICK_TRY(ElfFile::open(unpark(std::move(file))));
    if (request.kind == Request::Kind::kFindFunctions)
      return Reply{.functions = find_functions(elf, request.names)};
    if (request.kind == Request::Kind::kDescribe)
      return Reply{.facts = describe_elf(elf, request.names.at(0))};
    if (request.kind == Request::Kind::kFindDebugFiles)
      return Reply{.debug_files = find_debug_files(elf, request.path, open_debug_file_)};
    if (request.kind == Request::Kind::kLoadedBytes)
      return Reply{.bytes = loaded_bytes(elf, ElfAddress{request.places.at(0)}, request.places.at(1))};
    UnwindTable table;
    if (request.kind == Request::Kind::kUnwindTable) table = WICK_TRY(compile_unwind_table(elf));
    if (const auto facts = elf.is_i386() ? std::nullopt : runtimes_.detect(elf)) table.append(*facts);
    if (const size_t bytes = table.words.size() * sizeof(uint32_t); bytes > request.table_limit) {
      return fail("its unwind table takes " + format_size(bytes) + ", and there is room for " +
                      format_size(request.table_limit),
                  "raise budget.memory and restart wickd", ENOMEM);
    }
    return Reply{.table = std::move(table)};
  }

  Result<FileSymbolizer*> parsed(const Request& request, Fd fd) {
    const auto detail = request.symbol_tables_only ? SymbolDetail::kSymbolTablesOnly : SymbolDetail::kFull;
    if (FileSymbolizer* const known = files_.find(request.file_id, detail)) return known;
    ElfFile elf = WICK_TRY(ElfFile::open(unpark(std::move(fd))));
    return &files_.add(request.file_id, detail, with_enough_memory([&] {
                         return std::make_unique<FileSymbolizer>(
                             std::move(elf), request.path, open_debug_file_, detail, request.is_debug_file);
                       }));
  }

  Result<Reply> symbolize(const Request& request, Fd fd) {
    FileSymbolizer* const file = WICK_TRY(parsed(request, std::move(fd)));
    FileSymbols result{.build_id = file->file().build_id(), .segments = file->file().code_segments()};
    const auto name = request.wants_variables ? &FileSymbolizer::find_variable : &FileSymbolizer::symbolize;
    for (const uint64_t offset : request.places)
      result.symbols.push_back(with_enough_memory([&] { return (file->*name)(FileOffset{offset}); }));
    return Reply{.symbols = std::move(result),
                 .outgrew_cache = !request.more_follow && files_.newcomer_outgrows(cache_limit_)};
  }

  Result<Reply> symbolize_jit(const Request& request, const Fd& file) {
    Result<std::vector<Symbolized>> symbols =
        maps_->symbolize(request.file_id, file.get(), request.places, cache_limit_ / 3);
    files_.note_other_growth();
    return Reply{.symbols = {.symbols = WICK_TRY(std::move(symbols))}};
  }

  Result<Reply> symbolize_kernel(const Request& request) {
    const auto lasts = [this](uint64_t address) { return kernel_->in_own_text(address); };
    if (!kernel_ ||
        (request.kernel_generation != kernel_generation_ && !std::ranges::all_of(request.places, lasts))) {
      kernel_.reset();
      const Fd kallsyms = ask_for({.wants_kallsyms = true});
      if (!kallsyms) {
        return fail("kernel functions cannot be named: /proc/kallsyms cannot be opened",
                    "use a kernel built with CONFIG_KALLSYMS, and do not hide the file from Wick");
      }
      kernel_ = std::make_unique<KernelSymbols>(WICK_TRY(KernelSymbols::read(kallsyms.get())));
      kernel_generation_ = request.kernel_generation;
      files_.note_other_growth();
    }
    Reply reply;
    for (const uint64_t address : request.places)
      reply.symbols.symbols.push_back(kernel_->symbolize(address));
    return reply;
  }

  Fd ask_for(const Reply& question) {
    Fd file;
    if (!channel_.send(encode(question)) || !channel_.receive(&file)) ::_exit(0);
    return unpark(std::move(file));
  }

  const Channel& channel_;
  const OpenDebugPath open_debug_file_ = [this](const DebugPath& path) {
    return ask_for({.wants_debug_file = path});
  };
  FileCache files_;
  RuntimeParsers runtimes_;
  std::unique_ptr<MapReader> maps_ = runtimes_.make_map_reader();
  size_t cache_limit_ = 0;
  std::unique_ptr<KernelSymbols> kernel_;
  uint64_t kernel_generation_ = 0;  // When kernel_ was read.
};

}  // namespace

std::optional<int> run_worker_if_asked(int argc, char** argv, const RuntimeParsers& runtimes) {
  if (argc != 3 || argv[1] != kWorkerArgument) return std::nullopt;
  const size_t memory_limit = std::strtoull(argv[2], nullptr, 10);
  ::prctl(PR_SET_NAME, "wick-worker");
  std::set_new_handler(exit_for_lack_of_memory);
  ::mallopt(M_MMAP_THRESHOLD, 256 << 10);  // Left to adapt, it puts large blocks where freeing leaves holes.

  const Channel channel{Fd(kWorkerSocket)};
  Reply greeting;
  const Result<> confined = watch_file_pages().and_then(
      [&] { return enter_sandbox(kWorkerSocket, kWorkerLifeline, memory_limit); });
  if (!confined) greeting.error = confined.error();
  release_program_pages();
  if (!channel.send(encode(greeting)) || greeting.error) ::_exit(1);
  // libdw calls exit() when its own allocator fails, and nothing else here does.
  std::ignore = std::atexit(exit_for_lack_of_memory);
  const Result<> ended = Service(channel, runtimes).run();
  ::_exit(ended.error().code == ECONNRESET ? 0 : 1);
}

}  // namespace wick
