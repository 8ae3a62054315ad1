#pragma once
#include <cstdlib>
inline long knob(const char* name, long usual) {
  const char* t = std::getenv(name);
  return t ? std::atol(t) : usual;
}
