// The build turns this into PTX for the tests. Its name is mangled.
__global__ void add_to_each(double* x, double amount) { x[threadIdx.x] += amount; }
