#include "symbolizer/symbols/dwarf_names.h"

#include <dwarf.h>

#include <algorithm>

#include "symbolizer/symbols/demangle.h"

namespace wick {
namespace {

// References in a damaged file can form a loop.
constexpr int kMaxReferences = 16;

std::string_view text_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text == nullptr ? std::string_view() : text;
}

bool follow(Dwarf_Die& entry, unsigned reference) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr(&entry, reference, &attribute), &target) == nullptr) return false;
  entry = target;
  return true;
}

bool written_in_c(Dwarf_Die& entry) {
  Dwarf_Die unit;
  const int language = dwarf_srclang(dwarf_diecu(&entry, &unit, nullptr, nullptr));
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
         language == DW_LANG_C11;
}

// A function may have many of these, and DWARF lacks the numbers that their symbols have.
std::string name_by_place(Dwarf_Die& type, bool is_lambda) {
  std::string name = is_lambda ? "{lambda" : "{unnamed type";
  if (int line = 0; dwarf_decl_line(&type, &line) == 0) name += " at " + std::to_string(line);
  if (int column = 0; dwarf_decl_column(&type, &column) == 0) name += ":" + std::to_string(column);
  return name + "}";
}

}  // namespace

Dwarf_Die declaration_of(Dwarf_Die function) {
  for (int i = 0; i < kMaxReferences; ++i) {
    if (!follow(function, DW_AT_abstract_origin) && !follow(function, DW_AT_specification)) break;
  }
  return function;
}

const SourceFrame& DwarfNames::describe(Dwarf_Die function, int depth) {
  // The inlined copies of a function share one frame.
  if (dwarf_tag(&function) == DW_TAG_inlined_subroutine) follow(function, DW_AT_abstract_origin);
  const auto [place, is_new] = frames_.try_emplace(function.addr);
  SourceFrame& frame = place->second;
  if (!is_new) return frame;

  std::string_view linkage_name = text_of(function, DW_AT_linkage_name);
  if (linkage_name.empty()) linkage_name = text_of(function, DW_AT_MIPS_linkage_name);
  const std::string_view name = text_of(function, DW_AT_name);
  // In C, a linkage name is an assembler label such as __GI_memcpy.
  if (name.empty() || linkage_name.starts_with("_Z") || linkage_name.starts_with("_R")) {
    frame.function = demangle(linkage_name);
  } else {
    Dwarf_Die declaration = declaration_of(function);
    const bool scoped = depth < kMaxReferences && !written_in_c(declaration);
    const std::string prefix = scoped ? scope_prefix(declaration, name.starts_with("operator()"), depth) : "";
    frame.function = fit_name(prefix + fit_name(name));
  }
  frame.system_name = linkage_name.empty() ? frame.function : linkage_name.substr(0, kMaxNameBytes);
  if (int line = 0; dwarf_decl_line(&function, &line) == 0) frame.start_line = line;
  return frame;
}

std::string DwarfNames::scope_prefix(Dwarf_Die declaration, bool call_operator, int depth) {
  std::string prefix;
  for (Dwarf_Die& scope : enclosing_scopes(declaration)) {
    const std::string name = fit_name(text_of(scope, DW_AT_name));
    switch (dwarf_tag(&scope)) {
      case DW_TAG_namespace:
      case DW_TAG_module:
        prefix.append(name.empty() ? "(anonymous namespace)" : name).append("::");
        break;
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
        // A nested class may be defined outside the scope that declares it.
        if (Dwarf_Die declared = scope; depth < kMaxReferences && follow(declared, DW_AT_specification)) {
          prefix = scope_prefix(declared, false, depth + 1);
        }
        prefix.append(name.empty() ? name_by_place(scope, call_operator) : name).append("::");
        break;
      case DW_TAG_subprogram:
        prefix = describe(scope, depth + 1).function + "::";
        break;
      default:
        break;
    }
  }
  return prefix;
}

// Outermost first. DWARF has no links to parents, but an entry lies within the last child that starts before
// it.
std::vector<Dwarf_Die> DwarfNames::enclosing_scopes(Dwarf_Die entry) {
  constexpr size_t kMaxScopes = 64;
  std::vector<Dwarf_Die> scopes;
  Dwarf_Die scope;
  if (dwarf_diecu(&entry, &scope, nullptr, nullptr) == nullptr) return {};
  while (scopes.size() < kMaxScopes) {
    const std::vector<void*>& children = children_of(scope);
    const auto after = std::ranges::upper_bound(children, entry.addr);
    if (after == children.begin()) break;
    if (*std::prev(after) == entry.addr) return scopes;
    if (dwarf_die_addr_die(dwarf_cu_getdwarf(entry.cu), *std::prev(after), &scope) == nullptr) break;
    scopes.push_back(scope);
  }
  return {};
}

const std::vector<void*>& DwarfNames::children_of(Dwarf_Die parent) {
  const auto [place, is_new] = children_.try_emplace(parent.addr);
  if (Dwarf_Die child; is_new && dwarf_child(&parent, &child) == 0) {
    do {
      place->second.push_back(child.addr);
    } while (dwarf_siblingof(&child, &child) == 0);
  }
  return place->second;
}

}  // namespace wick
