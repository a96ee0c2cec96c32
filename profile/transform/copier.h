// Copies rows of one profile into a builder: each row once, and only if it is asked for.
#pragma once

#include <optional>
#include <vector>

#include "profile/profile.h"
#include "profile/profile_builder.h"

namespace wick {

class Copier {
 public:
  Copier(const Profile& from, ProfileBuilder& to);

  // These take an id of the profile, and return the builder's.
  MappingId mapping(MappingId id);
  StackId stack(StackId id);
  LabelSetId label_set(LabelSetId id);
  LabelSetId labels(std::vector<Label> set);

  Sample sample(Sample old) {
    old.stack = stack(old.stack);
    old.labels = label_set(old.labels);
    return old;
  }

 private:
  using Copies = std::vector<std::optional<uint32_t>>;

  StringId string(StringId id);
  FunctionId function(FunctionId id);
  LocationId location(LocationId id);

  const Profile& from_;
  ProfileBuilder& to_;
  Copies strings_;
  Copies mappings_;
  Copies functions_;
  Copies locations_;
  Copies stacks_;
  Copies label_sets_;
};

}  // namespace wick
