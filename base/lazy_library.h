// For a shared library that is loaded only when it is needed.
#pragma once

#include <dlfcn.h>

// The function of that name in a library that dlopen returned, or null.
#define WICK_FUNCTION_IN(library, name) \
  reinterpret_cast<decltype(&(name))>((library) != nullptr ? ::dlsym(library, #name) : nullptr)
