#include "cli/export/firefox_tables.h"

#include <map>

#include "profile/names.h"

namespace wick {
namespace {

using nlohmann::json;

constexpr int kLibraryResource = 1;

json line_or_null(int64_t line) { return line > 0 ? json(line) : json(); }
int64_t index_or_minus_one(uint32_t id) { return id == FrameTree::kNone ? -1 : int64_t{id}; }

// A stack takes the category of its leaf.
FirefoxCategory category_of(ThreadState state, CallKind kind) {
  if (state == ThreadState::kRunqueue) return FirefoxCategory::kRunqueue;
  if (state == ThreadState::kBlocked) return FirefoxCategory::kBlocked;
  if (state == ThreadState::kParked) return FirefoxCategory::kParked;
  if (kind == CallKind::kKernel) return FirefoxCategory::kKernel;
  return kind == CallKind::kInterpreted ? FirefoxCategory::kScript : FirefoxCategory::kNative;
}

// A module has the same index among the libraries and the resources.
void add_modules(FrameTree& frames, json& tables) {
  json& libraries = tables["libs"] = json::array();
  FirefoxTable resources({"name", "host", "type"});
  for (const FrameTree::Module& module : frames.modules()) {
    const std::string& path = frames.names().names()[module.path];
    const std::string_view name = module_name(path);
    libraries.push_back(
        {{"name", name},
         {"path", path},
         {"debugName", name},
         {"debugPath", path},
         {"arch", ""},
         {"breakpadId", ""},
         {"codeId", module.build_id != 0 ? json(frames.names().names()[module.build_id]) : json()}});
    resources.add({frames.names().id(name), nullptr, kLibraryResource});
  }
  tables["shared"]["resourceTable"] = std::move(resources).finish();
}

void add_functions(const FrameTree& frames, json& shared) {
  FirefoxTable functions({"name", "isJS", "relevantForJS", "resource", "source", "lineNumber", "columnNumber",
                          "originalLocation"});
  FirefoxTable sources({"id", "filename", "startLine", "startColumn", "sourceMapURL", "content"});
  std::map<uint32_t, size_t> source_ids;  // By file.
  for (const FrameTree::Routine& routine : frames.routines()) {
    json source;
    if (routine.file != 0) {
      const auto [known, is_new] = source_ids.try_emplace(routine.file, source_ids.size());
      if (is_new) sources.add({nullptr, routine.file, 1, 1, nullptr, nullptr});
      source = known->second;
    }
    // The viewer's switch between script and native frames goes by isJS.
    functions.add({routine.name, routine.kind == CallKind::kInterpreted, false,
                   index_or_minus_one(routine.module), source, line_or_null(routine.start_line), nullptr,
                   nullptr});
  }
  shared["funcTable"] = std::move(functions).finish();
  shared["sources"] = std::move(sources).finish();
}

void add_stacks(const FrameTree& frames, json& shared) {
  FirefoxTable places({"func", "lib", "line", "inlineDepth", "category", "subcategory", "address",
                       "nativeSymbol", "innerWindowID", "column", "originalLocation"});
  for (const FrameTree::Place& place : frames.places()) {
    const FrameTree::Routine& routine = frames.routines()[place.routine];
    places.add({place.routine, index_or_minus_one(routine.module), line_or_null(place.line),
                std::min<uint32_t>(place.inline_depth, UINT8_MAX), category_of(place.state, routine.kind), 0,
                -1, nullptr, nullptr, nullptr, nullptr});
  }
  shared["frameTable"] = std::move(places).finish();

  FirefoxTable stacks({"frame", "prefixOffset"});
  for (uint32_t id = 0; id < frames.links().size(); ++id) {
    const FrameTree::Link& link = frames.links()[id];
    stacks.add({link.place, link.parent == FrameTree::kNone ? 0 : id - link.parent});
  }
  shared["stackTable"] = std::move(stacks).finish();
}

}  // namespace

FirefoxTable::FirefoxTable(std::vector<std::string> names)
    : names_(std::move(names)), columns_(names_.size(), json::array()) {}

void FirefoxTable::add(std::initializer_list<json> row) {
  for (size_t i = 0; const json& value : row) columns_[i++].push_back(value);
}

json FirefoxTable::finish() && {
  json table{{"length", columns_.front().size()}};
  for (size_t i = 0; i < names_.size(); ++i) table[names_[i]] = std::move(columns_[i]);
  return table;
}

json firefox_categories() {
  json categories = json::array();
  for (const auto& [name, color] : {std::pair("Other", "grey"),
                                    {"Native", "blue"},
                                    {"Script", "yellow"},
                                    {"Kernel", "orange"},
                                    {"Waiting for a CPU", "red"},
                                    {"Blocked", "purple"},
                                    {"Parked", "transparent"}})
    categories.push_back({{"name", name}, {"color", color}, {"subcategories", json::array({"Other"})}});
  return categories;
}

json firefox_tables(FrameTree& frames) {
  json tables;
  add_modules(frames, tables);
  json& shared = tables["shared"];
  add_functions(frames, shared);
  add_stacks(frames, shared);
  shared["nativeSymbols"] = FirefoxTable({"libIndex", "address", "name", "functionSize"}).finish();
  shared["sourceLocationTable"] = FirefoxTable({"source", "line", "column"}).finish();
  shared["stringArray"] = frames.names().names();
  return tables;
}

}  // namespace wick
