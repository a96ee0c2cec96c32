// A symptom with the chain behind it: that of its longest stall, or of its heaviest stack.
#pragma once

#include "analysis/incidents/finding.h"
#include "analysis/incidents/symptoms.h"

namespace wick {

struct TracedSymptom {
  Symptom symptom;
  Chain chain;
  bool is_one_stall = false;  // Else the chain's times are those of one row among many, and mean nothing.

  // "gunicorn waited 8s for 127.0.0.1:5432 in pay app.py:55 (24s in all, usually none)".
  [[nodiscard]] std::string text() const;
  [[nodiscard]] EvidenceQuery evidence() const;
};

// What the activities must cover.
TimeSpan evidence_span(const Symptom& symptom);

TracedSymptom trace(const Activities& activities, Symptom symptom);

}  // namespace wick
