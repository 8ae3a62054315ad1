#include <exception>
#include <iostream>

#include "plate.h"

int main() try {
  std::cout << "The centre of the plate is at " << examples::settle_plate(65, 1e-7F).at({32, 32}) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
