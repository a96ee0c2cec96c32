// The name of the function that a DWARF entry describes.
//
// A linkage name is demangled just like a symbol. gcc leaves it out for functions that are private to a unit,
// and then the name is put together from the enclosing scopes, in the demangler's spelling where DWARF
// allows.
#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "symbolizer/symbols/source_frame.h"

namespace wick {

// Follows abstract origins and specifications to the entry that declares the function.
Dwarf_Die declaration_of(Dwarf_Die function);

class DwarfNames {
 public:
  // A frame without file and line. Its function is empty if the entry has no name.
  const SourceFrame& describe(Dwarf_Die function, int depth = 0);

 private:
  std::string scope_prefix(Dwarf_Die declaration, bool call_operator, int depth);
  std::vector<Dwarf_Die> enclosing_scopes(Dwarf_Die entry);
  const std::vector<void*>& children_of(Dwarf_Die parent);

  // Both are keyed by Dwarf_Die::addr, which unlike an offset is unique across a file and its dwz file.
  std::unordered_map<const void*, SourceFrame> frames_;
  std::unordered_map<const void*, std::vector<void*>> children_;
};

}  // namespace wick
