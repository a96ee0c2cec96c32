#pragma once

#include "profile/history.h"
#include "profile/schema.h"
