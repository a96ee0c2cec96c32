// A report's header as text, and the warnings that reports share.
#pragma once

#include <string>

#include "analysis/reports/report.h"

namespace wick {

// Lines that start with `#`. Empty if there was no profile. Not every report adds up a metric.
std::string header_text(const ReportHeader& header, bool has_total = true);

// The line of header_text() that gives the total, without its end: "# cpu: 1s, 100 samples".
std::string total_line(const ReportHeader& header);

// Its lines that say which amounts are estimates.
std::string estimates_text(const ReportHeader& header);

// As people read it, such as "not recorded".
std::string_view heading_of(EpisodeKind kind);

// "# showing 20 of 153 rows; -n 0 shows all", or nothing if `shown` is all.
std::string cut_rows_line(size_t shown, size_t all);

// Says on standard error why no sample has the metric, if that is so.
void warn_if_empty(const Input& input, const Summary& summary);

// For a table by a label whose only row is that of the samples without it.
void warn_of_missing_label(const std::string& key);

}  // namespace wick
