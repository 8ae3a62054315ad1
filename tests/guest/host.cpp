// An application that does not link wick, and runs the guest's scenes from a plugin.
#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  void* plugin = dlopen("libwick_plugin.so", RTLD_NOW);
  if (plugin != nullptr) return reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "main"))(argc, argv);
  std::fprintf(stderr, "%s\n", dlerror());
  return 1;
}
