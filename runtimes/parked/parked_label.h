// The label `parked`, which keeps the daemon's verdict on a row for readers that lack its history.
#pragma once

#include <optional>
#include <vector>

#include "profile/profile.h"

namespace wick {

// Adds a copy of a label set, in which `label` replaces any other with its key.
LabelSetId add_set_with(Profile& profile, LabelSetId labels, const Label& label);

// Gives it to each row with blocked time and to each running stall, unless it has a verdict.
// `parked` comes from WaitHistory::judge(). The profile's strings and label sets only grow.
void label_parked(Profile& profile, const std::vector<bool>& parked);

// Nothing if the rows with these labels have not been judged.
std::optional<bool> parked_label(const Profile& profile, LabelSetId labels);

}  // namespace wick
