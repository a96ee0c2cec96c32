// Finds where the indirect jumps of `switch` statements and computed gotos go.
//
// Compilers differ in the instructions that they use, but all compute base + (table[index] << shift). So the
// jump's register is traced back through sums and loads until it has that form.
#include <algorithm>
#include <set>

#include "analysis/code/flow_graph.h"

namespace wick {
namespace {

using Kind = Formula::Kind;

constexpr uint64_t kMaxEntries = 4096;
constexpr uint64_t kMaxForeignPointers = 256;
constexpr size_t kMaxEntriesInAll = 1 << 20;
constexpr int kMaxSteps = 64;  // Of each search backwards from a jump.

// `constant`, plus an entry of a table if `width` is not 0.
struct Value {
  uint64_t constant = 0;
  uint64_t table = 0;
  uint32_t width = 0;
  uint32_t shift = 0;
  bool is_signed = false;
  uint32_t load = 0;  // The instruction that reads the table, and its index.
  RegisterId index = 0;
};

class Tracer {
 public:
  explicit Tracer(const FlowGraph& graph) : graph_(graph) {}

  std::optional<Value> result_of(uint32_t i) {
    if (++steps_ > kMaxSteps) return std::nullopt;
    const std::optional<Formula> formula = formula_of(graph_.set, graph_.code[i]);
    if (formula && formula->kind == Kind::kSum) return sum(i, *formula);
    if (formula && formula->kind == Kind::kLoad) return entry(i, *formula);
    return std::nullopt;
  }

 private:
  std::optional<Value> value_in(RegisterId id, uint32_t reader) {
    if (id == 0) return Value();
    for (const RegisterWriter& writer : graph_.writers[reader]) {
      if (graph_.code[reader].reads[writer.read].id != id || writer.instruction == reader) continue;
      if (const std::optional<Value> value = result_of(writer.instruction)) return value;
    }
    return std::nullopt;
  }

  std::optional<Value> sum(uint32_t i, const Formula& formula) {
    const std::optional<Value> base = value_in(formula.base, i);
    std::optional<Value> index = value_in(formula.index, i);
    if (!base || !index || (base->width != 0 && index->width != 0)) return std::nullopt;
    index->shift = std::min(index->shift + formula.shift, 63U);
    Value result = index->width != 0 ? *index : *base;
    result.constant = formula.constant + base->constant + (index->constant << formula.shift);
    result.is_signed |= formula.extends_sign;
    return result;
  }

  std::optional<Value> entry(uint32_t i, const Formula& formula) {
    // Without a shift, either register may hold the table.
    for (const auto& [base, index] :
         {std::pair(formula.base, formula.index), {formula.index, formula.base}}) {
      const std::optional<Value> table = index != 0 ? value_in(base, i) : std::nullopt;
      if (table && table->width == 0)
        return Value{0, table->constant + formula.constant, formula.width, 0, formula.extends_sign, i, index};
      if (formula.shift != 0) break;
    }
    return std::nullopt;
  }

  const FlowGraph& graph_;
  int steps_ = 0;
};

// The instruction that always runs before this one.
std::optional<uint32_t> previous(const FlowGraph& graph, uint32_t i) {
  const BasicBlock& block = graph.blocks[graph.block_of[i]];
  if (i > block.first) return i - 1;
  return block.predecessors.size() == 1 ? std::optional(graph.blocks[block.predecessors[0]].end - 1)
                                        : std::nullopt;
}

// From the comparison or the mask that guards the table.
std::optional<uint64_t> highest_index(const FlowGraph& graph, const Value& value) {
  RegisterId index = value.index;  // 0 once it is known to come from memory.
  std::map<RegisterId, uint64_t> compared;
  std::optional<uint32_t> i = value.load;
  for (int step = 0; step < kMaxSteps && !compared.contains(index) && (i = previous(graph, *i)); ++step) {
    const MachineInstruction& instruction = graph.code[*i];
    const std::optional<Formula> formula = formula_of(graph.set, instruction);
    const bool is_compare = formula && formula->kind == Kind::kCompare;
    for (const RegisterUse& write : instruction.writes) {
      compared.erase(write.id);
      if (write.id != index) continue;
      if (formula && formula->kind == Kind::kMask) return formula->constant;
      if (instruction.loads) {
        index = 0;
      } else if (formula && formula->kind == Kind::kSum && formula->constant == 0 &&
                 (formula->base == 0) != (formula->index == 0)) {
        index = std::max(formula->base, formula->index);
      } else {
        return std::nullopt;
      }
    }
    if (is_compare) compared.emplace(formula->base, formula->constant);
  }
  return compared.contains(index) ? std::optional(compared[index]) : std::nullopt;
}

// A table without a guard ends at its first entry that is no instruction of the function. But a whole pointer
// cannot lead there by chance, so an interpreter's table may go on after a run of entries that lead
// elsewhere.
std::vector<uint32_t> read_targets(const FlowGraph& graph, const Value& value, uint64_t entries,
                                   const ReadNumber& read) {
  const std::optional<uint64_t> highest = highest_index(graph, value);
  const uint64_t patience = value.width == sizeof(uint64_t) ? kMaxForeignPointers : 0;
  uint64_t misses = 0;
  std::set<uint32_t> targets;
  for (uint64_t i = 0; i < entries && i <= highest.value_or(i); ++i) {
    std::optional<uint64_t> entry = read(value.table + i * value.width, value.width);
    if (!entry) break;
    const uint32_t spare_bits = 64 - 8 * value.width;
    if (value.is_signed) entry = static_cast<int64_t>(*entry << spare_bits) >> spare_bits;
    if (const std::optional<uint32_t> target = graph.index_at(value.constant + (*entry << value.shift))) {
      targets.insert(*target);
      misses = 0;
    } else if (!highest && ++misses > patience) {
      break;
    }
  }
  return {targets.begin(), targets.end()};
}

}  // namespace

std::map<uint32_t, std::vector<uint32_t>> find_jump_tables(const FlowGraph& graph, const ReadNumber& read) {
  std::map<uint32_t, Value> jumps;
  std::set<uint64_t> tables;
  for (uint32_t i = 0; i < graph.code.size(); ++i) {
    if (graph.code[i].flow != ControlFlow::kJump || graph.code[i].target) continue;
    if (const std::optional<Value> value = Tracer(graph).result_of(i); value && value->width != 0) {
      jumps.emplace(i, *value);
      tables.insert(value->table);
    }
  }

  std::map<uint32_t, std::vector<uint32_t>> found;
  for (const auto& [jump, value] : jumps) {
    uint64_t entries = std::min(kMaxEntries, kMaxEntriesInAll / jumps.size());
    if (const auto next = tables.upper_bound(value.table); next != tables.end())
      entries = std::min(entries, (*next - value.table) / value.width);
    if (std::vector<uint32_t> targets = read_targets(graph, value, entries, read); !targets.empty())
      found.emplace(jump, std::move(targets));
  }
  return found;
}

}  // namespace wick
