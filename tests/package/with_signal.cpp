// A component gives all of wick too, and needs no #include.
import wick.signal;
using namespace wick;

namespace {

template <Device D>
bool works(D device) {
  const auto x = arange<float>(16, device);
  const auto window = hann_window<float>(8, device);
  const AnyTensor<D> filtered = convolve(AnyTensor<D>(x), ones<int>({3}, device), {.mode = ConvolveMode::Valid});
  return allclose(irfft(rfft(x, {.n = 32})).narrow(0, 0, 16), x, {.atol = 1e-4}) &&
         allclose(istft(stft(x, window, {.hop = 2}), window), x, {.atol = 1e-4}) && get<float>(filtered).at({1}) == 6;
}

}  // namespace

int main() { return works(Cpu{}) && (!Cuda::available() || works(Cuda{})) ? 0 : 1; }
