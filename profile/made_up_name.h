// A function of a stripped file has its module and start in place of a name, as in "libfoo.so+0x1230".
#pragma once

#include "profile/profile.h"

namespace wick {

inline bool has_made_up_name(const Profile& profile, const Function& function) {
  return function.system_name == 0 && function.file == 0 &&
         profile.strings[function.name].find("+0x") != std::string::npos;
}

}  // namespace wick
