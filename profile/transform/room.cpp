#include "profile/transform/room.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace wick {

size_t share_out(std::span<Claim> claims, size_t room) {
  std::vector<Claim*> open;
  double weights = 0;
  for (Claim& claim : claims) {
    if (claim.wants <= claim.has) continue;
    open.push_back(&claim);
    weights += claim.weight;
  }
  std::ranges::stable_sort(open, {}, [](const Claim* claim) {
    return static_cast<double>(claim->wants - claim->has) / claim->weight;
  });
  size_t left = room;
  for (Claim* const claim : open) {
    const double share = claim == open.back() ? 1 : claim->weight / std::max(weights, claim->weight);
    const size_t more =
        std::min(claim->wants - claim->has, static_cast<size_t>(static_cast<double>(left) * share + 1e-6));
    claim->has += more;
    left -= more;
    weights -= claim->weight;
  }
  return room - left;
}

void share_fairly(std::span<Claim> claims, size_t room) {
  double weights = 0;
  for (const Claim& claim : claims) weights += claim.weight;
  std::vector<Claim> shares;
  shares.reserve(claims.size());
  for (const Claim& claim : claims) {
    const double weight = 1 / static_cast<double>(claims.size()) + (weights > 0 ? claim.weight / weights : 0);
    shares.push_back({0, claim.wants, weight});
  }
  share_out(shares, room);
  // Some have more than their share already, so there may not be enough for all of the others'.
  for (size_t i = 0; i < claims.size(); ++i) {
    shares[i].wants = std::exchange(shares[i].has, claims[i].has);
    room -= std::min(room, claims[i].has);
  }
  share_out(shares, room);
  for (size_t i = 0; i < claims.size(); ++i) claims[i].has = shares[i].has;
}

}  // namespace wick
