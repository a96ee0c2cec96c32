// The label `parked`, which keeps the daemon's verdict on a row for readers that lack its history.
#pragma once

#include <optional>
#include <vector>

#include "profile/profile.h"

namespace wick {

// Gives it to each row with blocked time and to each running stall, in place of an earlier one.
// `parked` comes from WaitHistory::judge(). Label sets that are no longer used stay in the profile.
void label_parked(Profile& profile, const std::vector<bool>& parked);

// Nothing if the rows with these labels have not been judged.
std::optional<bool> parked_label(const Profile& profile, LabelSetId labels);

}  // namespace wick
