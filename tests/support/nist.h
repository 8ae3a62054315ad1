// NIST's reference sets for linear regression. Include it last.
#pragma once

#include <fstream>
#include <iterator>
#include <sstream>

#include "testing.h"

/// A NIST regression set: certified parameters from line 31, and from line 61 rows of y and then the predictors.
struct NistSet {
  Values parameters;
  Values design;
  Values responses;

  explicit NistSet(const std::string& name) {
    std::ifstream file(data_file("nist/" + name + ".dat"));
    int first_power = -1;
    std::string line;
    for (int number = 1; std::getline(file, line); ++number) {
      std::istringstream fields(line);
      std::string label;
      double value = 0;
      if (number >= 31 && number < 61 && fields >> label >> value && label.starts_with('B')) {
        if (parameters.empty()) first_power = label == "B0" ? 0 : 1;
        parameters.emplace_back(value);
      } else if (number >= 61 && fields >> value) {
        responses.emplace_back(value);
        add_row({std::istream_iterator<double>(fields), {}}, first_power);
      }
    }
  }

 private:
  void add_row(const std::vector<double>& predictors, int first_power) {
    if (predictors.size() > 1) {
      design.emplace_back(1);
      design.insert(design.end(), predictors.begin(), predictors.end());
      return;
    }
    double power = first_power == 0 ? 1 : predictors[0];
    for (size_t column = 0; column < parameters.size(); ++column, power *= predictors[0]) design.emplace_back(power);
  }
};

/// Half a digit below the fewest that Householder QR gives over many orders of the rows.
inline const std::vector<std::pair<std::string, double>> nist_digits{
    {"Norris", 11.4},  {"Pontius", 11.0},  {"NoInt1", 14.2},  {"NoInt2", 14.5},  {"Filip", 6.1},   {"Longley", 10.5},
    {"Wampler1", 8.4}, {"Wampler2", 11.7}, {"Wampler3", 8.2}, {"Wampler4", 6.8}, {"Wampler5", 4.8}};
