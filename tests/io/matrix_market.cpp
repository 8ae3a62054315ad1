#include "support/files.h"

namespace {

using Complex128 = std::complex<double>;

template <class T = double>
SparseTensor<T> parse(const std::string& text) {
  return load_from(text, load_matrix_market<T>);
}

std::string file_of(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix " + kind + "\n" + body;
}

template <class T = double>
Values dense(const std::string& kind, const std::string& body) {
  return values(parse<T>(file_of(kind, body)).to_dense());
}

template <class T, class D>
void check_round_trip(const Values& elements) {
  const TemporaryDirectory directory;
  const auto x = get<T>(host_tensor(elements, {3, 2}, dtype_of<T>)).to(D{}).transpose(0, 1);
  const auto check_loaded = [&] {
    const auto loaded = load_matrix_market<T>(directory / "x.mtx");
    CHECK(loaded.shape() == Shape{2, 3});
    CHECK(values(loaded.to_dense()) == values(x));
  };
  save_matrix_market(directory / "x.mtx", x);
  check_loaded();
  save_matrix_market(directory / "x.mtx", to_sparse(x.transpose(0, 1)).transpose(0, 1));
  check_loaded();
  save_matrix_market(directory / "x.mtx", to_csr(to_sparse(x)));
  check_loaded();
}

template <class D>
SparseTensor<double, D> real_matrix(const std::string& name) {
  return load_matrix_market(data_file("mtx/" + name + ".mtx")).to(D{});
}

bool is_near(double found, double expected, double tolerance) { return std::abs(found / expected - 1) < tolerance; }

}  // namespace

HOST_TEST("Matrix Market formats, fields and symmetries") {
  CHECK(dense("coordinate real general", "2 3 3\n1 3 1.5\n2 1 -2\n1 3 1\n") == Values{0, 0, 2.5, -2, 0, 0});
  CHECK(dense("coordinate pattern symmetric", "2 2 2\n2 1\n2 2\n") == Values{0, 1, 1, 1});
  CHECK(dense("coordinate integer symmetric", "2 2 1\n1 2 7\n") == Values{0, 7, 7, 0});
  CHECK(dense("coordinate real skew-symmetric", "2 2 1\n2 1 3\n") == Values{0, -3, 3, 0});
  CHECK(dense<Complex128>("coordinate complex hermitian", "2 2 2\n1 1 5 0\n2 1 1 2\n") ==
        Values{5, {1, -2}, {1, 2}, 0});
  CHECK(dense<Complex128>("coordinate complex symmetric", "2 2 1\n2 1 1 2\n") == Values{0, {1, 2}, {1, 2}, 0});
  CHECK(dense("array real general", "2 3\n1\n2\n3\n4\n5\n6\n") == Values{1, 3, 5, 2, 4, 6});
  CHECK(dense("array integer symmetric", "3 3\n1\n2\n3\n4\n5\n6\n") == Values{1, 2, 3, 2, 4, 5, 3, 5, 6});
  CHECK(dense("array real skew-symmetric", "3 3\n1\n2\n3\n") == Values{0, -1, -2, 1, 0, -3, 2, 3, 0});
  CHECK(dense("array real general", "0 3\n").empty());
  CHECK(dense("array real general", "7 1\n+1.\n.5D1\n-INF\nnan\n1e-400\nInf\n4.9e-324\n") ==
        Values{1, 5, -inf, not_a_number, 0, inf, 4.9e-324});
  const auto huge = parse(file_of("coordinate real general", "3000000000 3000000000 1\n3000000000 2 0\n"));
  CHECK(values(huge.indices()) == Values{2999999999, 1});
}

HOST_TEST("Matrix Market files as people save them") {
  for (const std::string text :
       {"%%MatrixMarket matrix coordinate real general\r\n%\r\n2 2 2\r\n1 1 1.5\r\n2 1 -2\r\n",
        "%%MatrixMarket matrix coordinate real general\r2 2 2\r1 1 1.5\r2 1 -2",
        "\xef\xbb\xbf\n%%matrixmarket MATRIX Coordinate REAL General  \n\n% caf\xe9\n\n 2\t2   2 \n\n1 1 1.5\n \n2 1 "
        "-2\n\n",
        "%MatrixMarket matrix coordinate double general\n2 2 2\n1 1 15e-1 % first\n% between\n02 +1 -2.\n% end\n"}) {
    CHECK(values(parse(text).to_dense()) == Values{1.5, 0, -2, 0});
  }
}

HOST_TEST("load_matrix_market names what is wrong with a file") {
  const auto general = [](const std::string& body) { return file_of("coordinate real general", body); };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the file is empty"},
      {"2 2 1\n1 1 1\n", "not a Matrix Market file"},
      {"\x1f\x8b and so on", "gzip"},
      {"\xff\xfe%\0%\0"s, "UTF-16"},
      {"%%MatrixMarket vector coordinate real general\n", "line 1: expected 'matrix', got 'vector'"},
      {file_of("coordinate real", "1 1 0\n"), "but the line ends"},
      {file_of("array pattern general", "1 1\n"), "an array cannot be a pattern"},
      {general("% nothing\n"), "no line of sizes"},
      {general("-1 2 0\n"), "the number of rows is negative"},
      {general("4294967296 4294967296 0\n"), "more than 2^63 - 1 elements"},
      {general("2 2 9000000000000000000\n1 1 1\n"), "it has 1 of its 9000000000000000000 entries"},
      {file_of("array real general", "1000000000 1000000000\n1\n"), "it has 1 of its"},
      {general("2 2 1\n1 1 1\n2 2 1\n"), "line 4: there are more entries than the 1"},
      {general("2 2 1\r\n\r\n0 1 1\r\n"), "line 4: the row must be from 1 to 2, got 0"},
      {general("2 2 1\n1 3 1\n"), "the column must be from 1 to 2, got 3"},
      {general("2 2 1\n1 1 1,5\n"), "line 3: expected a real number, got '1,5'"},
      {general("2 2 1\n1 1 1 2\n"), "expected the line to end, got '2'"},
      {general("2 2 1\n1 1\n"), "expected a real number, but the line ends"},
      {file_of("coordinate integer general", "1 1 1\n1 1 1.5\n"), "expected an integer"},
      {file_of("coordinate real symmetric", "2 3 0\n"), "must be square"},
      {file_of("coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1\n"), "line 4: the banner names a symmetry"},
      {file_of("array real general", "1 1\n1E400\n"), "line 3: the value '1E400' overflows a double"},
      {file_of("coordinate integer skew-symmetric", "2 2 1\n2 1 -9223372036854775808\n"), "has no negative"},
      {file_of("coordinate integer general", "1 1 2\n1 1 9223372036854775807\n1 1 1\n"), "more than 64 bits"},
      {file_of("coordinate complex general", "1 1 0\n"), "its values are complex, and float64 was asked for"}};
  for (const auto& [text, cause] : cases) CHECK_FAILS(parse(text), IoError, cause.c_str());
  CHECK_FAILS(dense<int>("array real general", "1 1\n1.5\n"), IoError, "line 3: expected an integer");
  CHECK_FAILS(dense<int64_t>("array real general", "1 1\n9223372036854775808\n"), IoError, "an integer of 64 bits");
  CHECK_FAILS(dense<uint8_t>("array integer general", "1 1\n-1\n"), IoError,
              "line 3: it has a value that uint8 does not hold");
}

DEVICE_TEST("matrices survive a save as Matrix Market and a load") {
  check_round_trip<double, D>({0.1, 0, -1e-310, inf, not_a_number, 1.7976931348623157e308});
  check_round_trip<float, D>({0.1F, 0, -3, 1e30F, 0, 1});
  check_round_trip<std::complex<float>, D>({{1, -2}, 0, {0, 0.1F}, 4, 5, 6});
  check_round_trip<int64_t, D>({-0x1p63L, 0x1p63L - 1, 0, 1, 2, 3});
  check_round_trip<uint64_t, D>({0x1p64L - 1, 0, 0, 1, 2, 3});
  check_round_trip<bool, D>({1, 0, 0, 1, 1, 0});

  const TemporaryDirectory directory;
  save_matrix_market(directory / "x",
                     sparse_coo(tensor<int>({{1, 0, 1}, {2, 0, 2}}, D{}), tensor<Half>({1, 0.5, 2}, D{}), {2, 3}));
  CHECK_FAILS(save_matrix_market(directory / "x", ones<int>({2}, D{})), ShapeError, "must have 2 dimensions");
  CHECK(contents(directory / "x") == file_of("coordinate real general", "2 3 2\n1 1 0.5\n2 3 3\n"));
}

DATA_TEST("Matrix Market files that other programs wrote") {
  struct Known {
    std::string name;
    Shape shape;
    int64_t entries;
    Wide total;
  };
  const std::vector<Known> files{{"494_bus", {494, 494}, 1666, 2198.655746999996},
                                 {"bcsstk13", {2003, 2003}, 83883, 30220739908119.47},
                                 {"west0479", {479, 479}, 1910, -1750540.0748997678},
                                 {"cryg2500", {2500, 2500}, 12349, -13508.421748371342},
                                 {"young1c", {841, 841}, 4089, {19562.671528759995, -6076.984}},
                                 {"jagmesh7", {1138, 1138}, 7450, 7450},
                                 {"Ragusa16", {24, 24}, 81, 113},
                                 {"ash219", {219, 85}, 438, 438},
                                 {"lp_e226_transposed", {472, 223}, 2768, -3157.9105600000003},
                                 {"hilbert_real_symmetric_array_10", {10, 10}, 100, 13.375428063508538}};
  for (const Known& known : files) {
    INFO(known.name);
    const auto matrix = load_matrix_market<Complex128>(data_file("mtx/" + known.name + ".mtx")).to(D{});
    CHECK(matrix.shape() == known.shape);
    CHECK(matrix.nnz() == known.entries);
    const double tolerance = 1e-15 * sum(abs(matrix.values())).item();
    CHECK(distance(values(sum(matrix)), {known.total}) <= tolerance);
    CHECK(distance(values(sum(matmul(matrix, ones<double>({known.shape[1]}, D{})))), {known.total}) <= tolerance);
  }
}

DATA_TEST("Matrix Market files give their known spectra and fits") {
  const auto bus = eigvalsh(real_matrix<D>("494_bus").to_dense());
  CHECK(is_near(bus.at({0}), 1.242237514e-02, 1e-8));
  CHECK(is_near(bus.at({-1}), 3.000514176413e+04, 1e-12));
  CHECK(is_near(eigvalsh(real_matrix<D>("jagmesh7").to_dense()).at({0}), -1.928078196, 1e-9));
  CHECK(is_near(svdvals(real_matrix<D>("west0479").to_dense()).at({0}), 3.189517598051e+05, 1e-12));
  CHECK(matrix_rank(real_matrix<D>("Ragusa16").to_dense()).item() == 18);
  const auto tall = real_matrix<D>("lp_e226_transposed");
  const auto b = arange<double>(1, 473, D{});
  const auto x = lstsq(tall.to_dense(), b).solution;
  CHECK(is_near(norm(x).item(), 2.15446096653e+03, 1e-10));
  CHECK(is_near(norm(matmul(tall, x) - b).item(), 2.01508044766e+03, 1e-10));
}

HOST_TEST("Matrix Market files that bend the format are read as SciPy reads them") {
  const auto read = [](const std::string& text) {
    return values(load_from("%%MatrixMarket matrix coordinate " + text, load_matrix_market<double>).to_dense());
  };
  CHECK(read("pattern general\n2 2 2\n1 1 5\n2 1 7.5\n") == Values{1, 0, 1, 0});
  CHECK(read("real skew-symmetric\n2 2 2\n1 1 5\n2 1 7\n") == Values{5, -7, 7, 0});
  CHECK(read("integer general\n1 2 2\n1 1 1e+16\n1 2 2.0\n") == Values{1e16, 2});
}

HOST_TEST("a Matrix Market value keeps its digits, or its line is named") {
  const std::string start = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 1\n2 1 ";
  CHECK(load_from(start + "9007199254740993", load_matrix_market<int64_t>).to_dense().at({0, 1}) == 9007199254740993);
  CHECK(load_from(start + "inf", load_matrix_market<float>).to_dense().at({0, 1}) == inf);
  CHECK_FAILS(load_from(start + "1e39", load_matrix_market<float>), IoError,
              "line 4: it has a value that float32 does not hold");
  CHECK_FAILS(load_from(start + "70000", load_matrix_market<Half>), IoError, "line 4");
  CHECK_FAILS(load_from(start + "300", load_matrix_market<uint8_t>), IoError, "line 4");
  CHECK_FAILS(load_from(start + "1e400", load_matrix_market<double>), IoError, "line 4");
}
