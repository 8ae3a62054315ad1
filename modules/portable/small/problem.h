// Batches of small matrices. One pass checks, scales, factors and solves each, where a vendor's library takes many.
#pragma once

#include "core/dtype.h"

namespace wick::detail {

/// What became of one matrix.
enum class MatrixStatus : uint8_t {
  Ok,
  NonFiniteA,
  NonFiniteB,
  Singular,
  NotPositive,
  NotConverged,
  Overflow,    ///< of the result, or of a step towards it
  Growth,      ///< of the entries in an elimination, which loses the result's digits
  SmallPivot,  ///< only between `LuRoutine` and `recover_lu`
};

/// Each says what it takes, and what it gives.
enum class Routine : uint8_t {
  Solve,           ///< a, b: x
  Invert,          ///< a: its inverse
  Lu,              ///< a: the factors, and int32 pivots from 1
  Determinant,     ///< a: its determinant
  LogDeterminant,  ///< a: the sign, and the real logarithm
  Triangular,      ///< one triangle of a, b: x
  Cholesky,        ///< the lower triangle of a: the lower factor
  Qr,              ///< a: r, and q if there is a basis
  Eigh,            ///< the lower triangle of a: the values, and the vectors if there is a basis
  Eig,             ///< a: the complex values, and the complex vectors if there is a basis
  Heads,           ///< a in double precision: the real heads of heads.h, and the inverse of a plus their signs
  Svd,             ///< a, not wide: the values, and u and vh if there is a basis
  Lstsq,           ///< a, b in double precision: x, the residuals, and the int64 rank
};

inline bool is_lu(Routine routine) { return routine <= Routine::LogDeterminant; }

/// Which entries of a matrix are read.
enum class Part : uint8_t { Whole, Lower, Upper, StrictlyLower, StrictlyUpper };

WICK_HOST_DEVICE bool holds_upper(Part part) { return part == Part::Upper || part == Part::StrictlyUpper; }
WICK_HOST_DEVICE bool is_strict(Part part) { return part >= Part::StrictlyLower; }

/// Singular values up to `cutoff` times the largest count as zero, perhaps once the columns have length 1.
struct RankRule {
  double cutoff;
  bool scales_columns;
};

struct SmallProblem {
  /// No small matrix has more entries, so that sizes fit an int.
  static constexpr int64_t most_entries = 1 << 16;

  Routine routine;
  DType dtype = DType::Float32;
  int64_t count = 0;
  int rows = 0;  ///< of a; none of its sizes is 0
  int columns = 0;
  int right_columns = 0;    ///< of b
  int basis_columns = 0;    ///< of q, u or the eigenvectors; 0 for none
  Part part = Part::Whole;  ///< a strict triangle has ones on its diagonal
  RankRule rank_rule{};
  bool has_guarded_method = false;  ///< whether the decomposition tries one, and offers the problem again if that fails
};

}  // namespace wick::detail
