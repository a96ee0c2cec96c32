#include "analysis/reports/side_by_side.h"

namespace wick {

void match_rows(std::vector<TopTable>& tables, size_t limit) {
  NameTable names;
  for (const TopTable& table : tables) {
    for (const TopRow& row : table.rows) names.id(row.name);
  }
  const size_t all = names.names().size();
  for (TopTable& table : tables) {
    std::vector<TopRow> rows(limit == 0 ? all : std::min(limit, all));
    for (TopRow& row : table.rows) {
      if (const size_t place = names.id(row.name); place < rows.size()) rows[place] = std::move(row);
    }
    for (size_t i = 0; i < rows.size(); ++i) rows[i].name = names.names()[i];
    table.rows = std::move(rows);
    table.all_rows = all;
  }
}

}  // namespace wick
