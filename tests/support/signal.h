// What the tests of wick::signal share. Include it last.
#pragma once

#include "testing.h"

import wick.signal;

inline double largest(const Values& all) { return distance(all, Values(all.size())); }
