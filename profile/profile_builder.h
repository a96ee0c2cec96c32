// Builds a Profile in which nothing stands twice: equal things get equal ids, and equal samples add up.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace wick {

class ProfileBuilder {
 public:
  explicit ProfileBuilder(std::vector<Column> columns);
  // Goes on with a profile that a builder made.
  explicit ProfileBuilder(Profile profile);
  ProfileBuilder(ProfileBuilder&&) noexcept;
  ProfileBuilder& operator=(ProfileBuilder&&) noexcept;
  ~ProfileBuilder();

  // Takes any bytes: what is not UTF-8 is replaced.
  StringId string(std::string_view text);
  MappingId mapping(const Mapping& mapping);
  FunctionId function(const Function& function);
  LocationId location(const Location& location);
  // One that is equal to no other, so that revise() can give it its name later.
  LocationId provisional_location(const Location& location);
  void revise(LocationId provisional, Location location);
  StackId stack(std::span<const LocationId> locations);
  // The order of the labels does not matter.
  LabelSetId label_set(std::span<const Label> labels);
  // `values` has one value a column.
  void add(const Sample& sample, std::span<const int64_t> values);

  // The index of `column`. A new one goes last, and is 0 in the samples added so far.
  size_t column(const Column& column);

  // Callers set the fields from `default_column` to `metadata` here, and leave the tables to the builder.
  Profile& profile();
  [[nodiscard]] size_t memory_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wick
