// The CPU's side of the Backend contract.
#pragma once

#include "backend/backend.h"

namespace wick::detail::cpu {

std::shared_ptr<Memory> allocate(int64_t bytes);
std::shared_ptr<Memory> adopt(void* data, int64_t bytes, std::function<void()> on_release);
void pointwise(const Program& program, Loop loop);
void reduce(Reducer reducer, const Lines& lines, const Finishing& how);
void scan(Reducer reducer, const Lines& lines);
void sort(const SortJob& job);
void sort_segments(const SortJob& job, const Array& offsets);
void search(const Lookup& lookup);
bool move(const Move& move);
void add_runs(const Runs& runs);
void count(const Array& indices, const Array& counts);
void number(const Numbering& numbering, int64_t count);
void generate(const Sequence& sequence, const Array& output);
bool is_small(const SmallJob& job);
bool run_small(const SmallJob& job, const SmallArrays& arrays);
void multiply_integers(const Matrices& a, const Matrices& b, const Matrices& product, DType dtype);
void multiply_sparse(const CompressedRows& a, const Array& b, const Array& product);
LinearAlgebra& linear_algebra();

}  // namespace wick::detail::cpu
